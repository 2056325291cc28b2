/* Changing the canary under live frames. */
#pragma once

#include "libraf/arch/arch.h"

/* Puts `fresh` in force and in every intact frame. No other thread may be running.
 * Returns NULL, or the reason why the old canary stays. */
const char *repair_frames(uintptr_t fresh);

/* For a signal handler that will fork or jump away: completes the repair it interrupted, if any. */
void repair_finish(void);

/* Says that this child of clone() runs on a stack ending at `top`, and that `origin` called clone.
 * A zero `top` says that the first repair is over. */
void repair_note_new_stack(const struct frame *origin, uintptr_t top);

/* Whether some repair by the calling thread left memory out. */
bool repair_was_partial(void);
