#include "common/sys/text.h"

#include <string.h>

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return mix(mix(mix(first) + second));
}

/* The seed enters each round, because one multiplication passes a change of the top bit on in a
 * way that does not depend on it. */
uint64_t hash_bytes(uint64_t seed, const char *bytes, size_t length)
{
    uint64_t hash = hash_pair(seed, length), word = 0;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_pair(hash + word, seed);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)*bytes++;
    return hash_pair(hash + word, seed);
}

/* The last word overlaps the one before it, so that no loop goes by bytes. */
uint64_t hash_quickly(uint64_t seed, const char *bytes, size_t length)
{
    uint64_t hash = seed + length * UINT64_C(0x9e3779b97f4a7c15), word = 0;
    uint32_t halves[2];
    const char *end = bytes + length;
    for (; end - bytes > 8; bytes += 8) {
        __builtin_memcpy(&word, bytes, 8);
        hash = mix(hash ^ word);
    }
    if (length >= 8) {
        __builtin_memcpy(&word, end - 8, 8);
    } else if (length >= 4) {
        __builtin_memcpy(&halves[0], bytes, 4);
        __builtin_memcpy(&halves[1], end - 4, 4);
        word = (uint64_t)halves[0] << 32 | halves[1];
    } else if (length) {
        word = (uint8_t)bytes[0] << 16 | (uint8_t)bytes[length / 2] << 8 | (uint8_t)end[-1];
    }
    return mix(mix(hash ^ word));
}
