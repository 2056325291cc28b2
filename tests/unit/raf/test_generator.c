#include "libraf/renew/generator.h"

#include <criterion/criterion.h>

static const uint64_t reference_key[2] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};

static struct generator reference_generator(void)
{
    return (struct generator){.key = {reference_key[0], reference_key[1]}};
}

/* The reference vectors for messages 00 01 02 ... of 0, 8, ... 56 bytes. */
Test(siphash, matches_the_published_vectors)
{
    const uint64_t expected[] = {0x726fdb47dd0e0e31, 0x93f5f5799a932462, 0x3f2acc7f57c29bdb,
                                 0xb8ad50c6f649af94, 0x7127512f72f27cce, 0x0e3ea96b5304a7d0,
                                 0xe612a3cb9ecba951, 0xb78dbfaf3a8d83bd};
    uint64_t message[8];
    for (size_t i = 0; i < 8; i++)
        message[i] = 0x0706050403020100 + i * 0x0808080808080808;
    for (size_t words = 0; words < 8; words++)
        cr_expect_eq(siphash(reference_key, message, words), expected[words], "%zu words", words);
}

Test(generator, canary_and_key_are_separate_outputs_of_the_old_key)
{
    struct generator generator = reference_generator();
    uintptr_t canary = generator_advance(&generator, (struct nonce){5, 9});
    cr_expect_eq(canary, siphash(reference_key, (uint64_t[]){5, 9, 0}, 3) & ~0xffULL);
    cr_expect_eq(generator.key[0], siphash(reference_key, (uint64_t[]){5, 9, 1}, 3));
    cr_expect_eq(generator.key[1], siphash(reference_key, (uint64_t[]){5, 9, 2}, 3));
}

Test(generator, nonces_do_not_repeat_after_a_new_key)
{
    struct generator generator = reference_generator();
    struct nonce first = generator_nonce(&generator, 0);
    generator_advance(&generator, first);
    cr_expect_gt(generator_nonce(&generator, 0).serial, first.serial);
}

Test(generator, seeds_differ)
{
    struct generator one = {0}, other = {0};
    generator_seed(&one);
    generator_seed(&other);
    cr_assert(one.seeded && other.seeded);
    cr_expect(one.key[0] != other.key[0] && one.key[1] != other.key[1]);
}
