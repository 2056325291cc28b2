/* Hashes for the keys of what a process remembers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_pair(uint64_t first, uint64_t second);

/* Without knowing `seed`, nobody can choose bytes that get the hash of others. */
uint64_t hash_bytes(uint64_t seed, const char *bytes, size_t length);

/* For where a chosen collision gains nothing. */
uint64_t hash_quickly(uint64_t seed, const char *bytes, size_t length);
