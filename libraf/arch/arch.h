/* What each processor's file provides.
 *
 * The canary in force never passes through C. The compiler could leave a copy of it in a frame,
 * where a scan would rewrite it and then go on looking for the wrong value.
 */
#pragma once

#include "libraf/span.h"

#include <link.h>
#include <stddef.h>
#include <ucontext.h>

/* Where the calling thread's canary is kept. */
uintptr_t *canary_slot(void);

/* Whether the canary is unlike the small numbers that fill a program's memory. */
bool canary_looks_random(void);

/* The first word in [begin, end) that equals the canary, or `end`. Both must be aligned. */
uintptr_t canary_find(uintptr_t begin, uintptr_t end);

static inline bool is_canary_at(uintptr_t at)
{
    return canary_find(at, at + WORD) == at;
}

void canary_install(uintptr_t fresh);

/* An address below every frame of the caller, and below the registers they saved. */
uintptr_t stack_pointer(void);

/* A function's registers while it waits for a call to return, or for a signal handler. */
struct frame {
    uintptr_t pc, sp, fp;
    bool interrupted;       /* by a signal, so `pc` is not a return address */
    bool past_signal_frame; /* this frame, or one that it called, was interrupted */
};

/* The parts of a frame in which a word that equals the canary may need to be rewritten. */
struct frame_layout {
    struct span canaries;  /* every match here is rewritten */
    struct span registers; /* the caller's, one of which could hold its canary */
    struct span locals;    /* data, unless an array here is a coroutine's stack */
    struct span unknown;   /* the whole frame, if its canary could not be located */
};

#ifdef __i386__
bool is_return_address(uintptr_t value);
#else
/* Any user-space address may be one, since a JIT compiler's code lies in no loaded object. */
static inline bool is_return_address(uintptr_t value)
{
    return value >> 21 && !(value >> 48);
}
#endif

void frame_of_caller(struct frame *frame);

/* Describes the frame, and moves on to its caller. Returns false, having changed nothing, if the
 * frame is the outermost or cannot be unwound. */
bool frame_unwind(struct frame *frame, uintptr_t stack_end, struct frame_layout *layout);

/* Rewrites the canaries of frames that lie among another frame's local variables. */
void frames_replace_missed(struct span span, uintptr_t fresh);

/* Whether the object has the stack protector's checks. */
bool object_checks_canaries(const struct link_map *object);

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
