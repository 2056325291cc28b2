/* Sets of keys from which nothing is ever evicted: whoever hands a program many names must not be
 * able to push one out. They take no lock, and keep errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum set {
    SET_READABLE,
    SET_WRITABLE,
    SET_OWN_LINKS,
    SET_OWN_DIRECTORIES,
    SET_GIVEN_AWAY,
    SET_RESTRICTED,
};

/* Returns false if there is no room. The set has then overflowed. */
bool set_add(enum set set, uint64_t key);

bool set_has(enum set set, uint64_t key);
bool set_is_empty(enum set set);
bool set_has_overflowed(enum set set);

/* A random number that stays the same for this process. */
uint64_t set_secret(void);

/* A Bloom filter is a set of fixed size that may wrongly say yes. A key has three bits of a word.
 */
static inline uint32_t bloom_bits(uint32_t key)
{
    return 1U << (key >> 17) % 32 | 1U << (key >> 22) % 32 | 1U << (key >> 27);
}

static inline bool bloom_has(const uint32_t *words, size_t count, uint32_t key)
{
    return (words[key / 2 % count] & bloom_bits(key)) == bloom_bits(key);
}

static inline void bloom_add(uint32_t *words, size_t count, uint32_t key)
{
    if (!bloom_has(words, count, key))
        __atomic_fetch_or(&words[key / 2 % count], bloom_bits(key), __ATOMIC_RELAXED);
}
