/* SipHash-2-4, the pseudorandom function of Aumasson and Bernstein, for whole 64-bit words. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t siphash(const uint64_t key[2], const uint64_t *words, size_t count);
