/* Which stack an address is on. Only start-up makes a system call. */
#pragma once

#include "libraf/span.h"

#include <signal.h>

void stacks_start(void);

/* Whether pthread_create made the calling thread. */
bool stacks_in_created_thread(void);

/* Records what the calling thread has successfully passed to sigaltstack. */
void stacks_note_signal_stack(const stack_t *stack);

/* Whether the address lies on that stack. */
bool stacks_is_signal_stack(uintptr_t address);

/* The stack of the main thread, and that of the calling one. The two may be the same. */
struct span stacks_main(void);
struct span stacks_own(void);

/* The calling thread's ordinary stack if the address is on it, otherwise an empty span. */
struct span stacks_find(uintptr_t address);

/* Whether the span touches one of those two stacks; and whether it touches a part in use. Both may
 * come before stacks_start(). */
bool stacks_overlap(struct span span);
bool stacks_may_have_frames_in(struct span span);
