/* What each processor's file provides.
 *
 * The canary in force never passes through C. The compiler could leave a copy of it in a frame,
 * where a scan would rewrite it and then go on looking for the wrong value.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Where the calling thread's canary is kept. */
uintptr_t *canary_slot(void);

/* Whether the canary is unlike the small numbers that fill a program's memory. */
bool canary_looks_random(void);

/* Replaces each word in [begin, end) that equals the canary. The range must not hold its slot. */
void canary_replace(uintptr_t begin, uintptr_t end, uintptr_t fresh);

void canary_install(uintptr_t fresh);

/* An address below every frame of the caller, and below the registers they saved. */
uintptr_t stack_pointer(void);

/* The processor's file also defines makecontext, whose arguments C cannot pass on. It calls this,
 * then jumps to the function returned. */
void *before_makecontext(const ucontext_t *context);

/* What canary_relock has to undo. It starts as zero. */
struct canary_lock {
    uint64_t signals;
    bool blocked, opened;
};

#if defined(__x86_64__) || defined(__i386__)
#include "libraf/arch/x86_common.h"
#else
/* Lets canary_install write, until canary_relock. Returns false, with nothing to undo, if not. */
bool canary_unlock(struct canary_lock *lock);
void canary_relock(const struct canary_lock *lock);

/* Whether the program's seccomp filter would make canary_unlock fail. */
bool canary_unlock_is_forbidden(void);

/* The address of glibc's record of the calling thread. */
uintptr_t thread_descriptor(void);

/* At least the size of the modules' TLS between that record and the end of a thread's stack block.
 * It takes the loader's lock. */
size_t tls_above_descriptor(void);
#endif
