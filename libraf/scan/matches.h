/* Telling a frame's canary from data that has the same value. */
#pragma once

#include "libraf/arch/arch.h"

/* A 64-bit canary never occurs by chance, so each match is a copy of it. A 32-bit one does. */
#define CANARY_IS_UNIQUE (WORD == 8)

/* Replaces the canaries on a stack, from the live frame `first` up to `end`. Returns false, having
 * written nothing, if a match is in doubt. `*committed` is set before the first write; a repair
 * that finds it set is finishing an interrupted one, and cannot refuse. */
bool matches_replace_in_frames(const struct frame *first, uintptr_t end, uintptr_t fresh,
                               volatile bool *committed);

/* Replaces every match. Returns false if some lay in a row, as only data does. */
bool matches_replace_all(struct span span, uintptr_t fresh);
