/* What each processor's file provides.
 *
 * The canary in force never passes through C. The compiler could leave a copy of it in a frame,
 * where a scan would rewrite it and then go on looking for the wrong value.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where the calling thread's canary is kept. */
uintptr_t *canary_slot(void);

/* Whether the canary is unlike the small numbers that fill a program's memory. */
bool canary_is_distinctive(void);

/* Replaces each word in [begin, end) that equals the canary. The range must not hold its slot. */
void canary_replace(uintptr_t begin, uintptr_t end, uintptr_t fresh);

void canary_install(uintptr_t fresh);

/* An address below every frame of the caller, and below the registers they saved. */
uintptr_t stack_pointer(void);

/* The processor's file also defines makecontext, whose arguments C cannot pass on. It calls this,
 * then jumps to the function returned. */
void *before_makecontext(void);
