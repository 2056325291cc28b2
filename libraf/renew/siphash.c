#include "libraf/renew/siphash.h"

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
