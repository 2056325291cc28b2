/* What differs between processors: where the canary is kept, and how a stack is unwound. */
#pragma once

#include "libraf/span.h"

#include <link.h>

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

/* The caller's `sp` lies below all its frames, and below the registers that they saved. */
void frame_of_caller(struct frame *frame);

/* Describes the frame, and moves on to its caller. Returns false, having changed nothing, if the
 * frame is the outermost or cannot be unwound. */
bool frame_unwind(struct frame *frame, uintptr_t stack_end, struct frame_layout *layout);

/* Rewrites the canaries of frames that lie among another frame's local variables. */
void frames_replace_missed(struct span span, uintptr_t fresh);

/* Whether the object has the stack protector's checks. */
bool object_checks_canaries(const struct link_map *object);

#ifdef __i386__
bool is_return_address(uintptr_t value);
#else
/* Any user-space address may be one, since a JIT compiler's code lies in no loaded object. */
static inline bool is_return_address(uintptr_t value)
{
    return value >> 21 && !(value >> 48);
}
#endif

#ifdef __aarch64__
/* The address of glibc's record of the calling thread. */
uintptr_t thread_descriptor(void);

/* At least the size of the modules' TLS between that record and the end of a thread's stack block.
 * It takes the loader's lock. */
size_t tls_above_descriptor(void);

/* Where the calling thread's canary is kept. */
volatile uintptr_t *canary_slot(void);

/* Runs a repair that writes there. Returns its error, or the reason why it could not be run. */
const char *with_canary_writable(const char *(*repair)(void));

/* Whether the program's seccomp filter would prevent that. */
bool canary_write_is_forbidden(void);
#else
/* On x86, TLS lies below the descriptor, and the canary in it, where it is always writable. */
#define CANARY_OFFSET (5 * WORD)
#define tls_above_descriptor() 0
#define canary_slot() ((volatile uintptr_t *)(thread_descriptor() + CANARY_OFFSET))
#define with_canary_writable(repair) repair()
#define canary_write_is_forbidden() false

/* Its first word is its own address. gcc has no __builtin_thread_pointer before version 11. */
static inline uintptr_t thread_descriptor(void)
{
    uintptr_t descriptor;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(descriptor));
#else
    __asm__("mov %%gs:0, %0" : "=r"(descriptor));
#endif
    return descriptor;
}
#endif
