/* Canaries and keys are SipHash outputs of a nonce, each for a different purpose. A child
 * overwrites the key that it inherited, so its memory tells nothing about a sibling's canary.
 */
#include "libraf/renew/generator.h"

#include "common/fs/fs.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <sys/random.h>

enum purpose { FOR_CANARY, FOR_KEY_LOW, FOR_KEY_HIGH, FOR_DIGEST };

struct lanes {
    uint64_t v0, v1, v2, v3;
};

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

/* The lanes reveal the key, so they are meant to stay in registers. */
__attribute__((always_inline)) static inline struct lanes mix(struct lanes s, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        s.v0 += s.v1;
        s.v2 += s.v3;
        s.v1 = rotate(s.v1, 13) ^ s.v0;
        s.v3 = rotate(s.v3, 16) ^ s.v2;
        s.v0 = rotate(s.v0, 32) + s.v3;
        s.v2 += s.v1;
        s.v1 = rotate(s.v1, 17) ^ s.v2;
        s.v3 = rotate(s.v3, 21) ^ s.v0;
        s.v2 = rotate(s.v2, 32);
    }
    return s;
}

uint64_t siphash(const uint64_t key[2], const uint64_t *words, size_t count)
{
    struct lanes s = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                      key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    for (size_t i = 0; i <= count; i++) {
        uint64_t word = i < count ? words[i] : (uint64_t)(count * sizeof *words) << 56;
        s.v3 ^= word;
        s = mix(s, 2);
        s.v0 ^= word;
    }
    s.v2 ^= 0xff;
    s = mix(s, 4);
    return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}

static bool from_getrandom(void *out, long size)
{
    long count = SYS(getrandom, out, size, GRND_NONBLOCK);
    /* Early in boot we must not wait. The kernel's own canaries are no better then. */
    if (count == -EAGAIN)
        count = SYS(getrandom, out, size, GRND_INSECURE);
    return count == size;
}

static bool from_device(void *out, long size)
{
    int fd = sys_open(AT_FDCWD, "/dev/urandom", O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return false;
    struct inode inode;
    bool filled =
        inode_of(fd, &inode) == 0 && S_ISCHR(inode.mode) && SYS(read, fd, out, size) == size;
    sys_close(fd);
    return filled;
}

/* The stores are volatile so that no copy of a key is left in dead stack. */
static void move_key(struct generator *generator, volatile uint64_t key[2])
{
    for (int i = 0; i < 2; i++) {
        generator->key[i] = key[i];
        key[i] = 0;
    }
}

void generator_seed(struct generator *generator)
{
    uint64_t key[2] = {0};
    if (!from_getrandom(key, sizeof key) && !from_device(key, sizeof key))
        return;
    move_key(generator, key);
    generator->seeded = true;
}

struct nonce generator_nonce(struct generator *generator, uint64_t pid)
{
    return (struct nonce){__atomic_add_fetch(&generator->issued, 1, __ATOMIC_RELAXED), pid};
}

static uint64_t derive(const struct generator *generator, struct nonce nonce, enum purpose use)
{
    const uint64_t message[] = {nonce.serial, nonce.pid, use};
    return siphash(generator->key, message, sizeof message / sizeof *message);
}

/* A canary that looks like a small number could not be renewed in its turn. */
static uintptr_t avoid_small_numbers(uintptr_t canary)
{
    intptr_t upper_half = (intptr_t)canary >> (4 * sizeof canary);
    return upper_half == 0 || upper_half == -1 ? canary ^ (uintptr_t)INTPTR_MIN : canary;
}

uintptr_t generator_advance(struct generator *generator, struct nonce nonce)
{
    uint64_t canary = derive(generator, nonce, FOR_CANARY);
    volatile uint64_t key[2];
    key[0] = derive(generator, nonce, FOR_KEY_LOW);
    key[1] = derive(generator, nonce, FOR_KEY_HIGH);
    move_key(generator, key);
    /* As in glibc, a zero first byte stops string functions from reading or forging the rest. */
    return avoid_small_numbers((uintptr_t)canary) & ~(uintptr_t)0xff;
}

uint32_t generator_digest(const struct generator *generator, const volatile uintptr_t *word)
{
    return (uint32_t)derive(generator, (struct nonce){*word, 0}, FOR_DIGEST);
}
