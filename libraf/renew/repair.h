/* Changing the canary under live frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A 32-bit canary has too few bits to be told from data in much memory. */
#define SCAN_IS_SAFE (sizeof(uintptr_t) == sizeof(uint64_t))

/* Puts `fresh` in force and in every intact frame. No other thread may be running.
 * Returns NULL, or the reason why the old canary stays. */
const char *repair_frames(uintptr_t fresh);

/* For a signal handler that will fork or jump away: completes the repair it interrupted, if any. */
void repair_finish(void);

/* Says that this child was started on a stack ending at `top`, by a parent whose frames lie above
 * `origin`. A zero `top` says that the first repair is over. */
void repair_note_new_stack(uintptr_t origin, uintptr_t top);

/* Whether some repair by the calling thread left memory out. */
bool repair_was_partial(void);
