/* Where canaries come from. Only seeding makes a system call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generator {
    uint64_t key[2];
    _Alignas(8) uint64_t issued; /* i386 would align it too loosely for atomic access */
    bool seeded;
};

/* A value that is never used twice under one key. */
struct nonce {
    uint64_t serial;
    uint64_t pid; /* tells apart two processes that still share a key and a count; else 0 */
};

/* Takes a new key from the kernel. On failure the generator is unchanged. */
void generator_seed(struct generator *generator);

/* Safe across threads and signal handlers. */
struct nonce generator_nonce(struct generator *generator, uint64_t pid);

/* Returns the nonce's canary and overwrites the key with the nonce's key. Neither reveals the
 * other, the old key, or what any other nonce yields. */
uintptr_t generator_advance(struct generator *generator, struct nonce nonce);

/* Enough to recognise a word by, and too little to recover it. */
uint32_t generator_digest(const struct generator *generator, const volatile uintptr_t *word);

/* SipHash-2-4, the pseudorandom function of Aumasson and Bernstein, for whole 64-bit words. */
uint64_t siphash(const uint64_t key[2], const uint64_t *words, size_t count);
