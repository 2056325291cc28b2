/* Comparing memory with the canary in force.
 *
 * It is read only in halves. The compiler could leave a whole copy in one of our frames, where a
 * scan would rewrite it and then go on looking for the wrong value.
 */
#pragma once

#include "libraf/arch/arch.h"

/* A 64-bit canary never occurs by chance, so each match is a copy of it. A 32-bit one does. */
#define CANARY_IS_UNIQUE (WORD == 8)

/* Whether the canary is unlike the small numbers that fill a program's memory. */
bool canary_looks_random(void);

bool is_canary_at(uintptr_t at);

/* The first word in [at, end) that equals the canary, or `end`. Both must be aligned. */
uintptr_t canary_find(uintptr_t at, uintptr_t end);
