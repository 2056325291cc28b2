/* Changing the canary under live frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Puts `fresh` in force and in every intact frame. No other thread may be running.
 * Returns NULL, or the reason why the old canary stays. */
const char *repair_frames(uintptr_t fresh);

/* For a signal handler that will fork or jump away: completes the repair it interrupted, if any. */
void repair_finish(void);

/* Says that this child was started on a stack ending at `top`, by a parent whose frames lie above
 * `origin`. A zero `top` says that the first repair is over. */
void repair_note_new_stack(uintptr_t origin, uintptr_t top);

/* Whether the caller is on a stack that an earlier repair left out. */
bool repair_missed_this_stack(void);
