/* Which stack an address is on. Only start-up makes a system call. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct span {
    uintptr_t begin, end;
};

static inline bool span_holds(struct span span, uintptr_t address)
{
    return span.begin <= address && address < span.end;
}

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.begin < b.end && b.begin < a.end;
}

void stacks_start(void);

/* Whether pthread_create made the calling thread. */
bool stacks_in_created_thread(void);

/* Records what the calling thread has successfully passed to sigaltstack. */
void stacks_note_signal_stack(const stack_t *stack);

/* The calling thread's ordinary stack if the address is on it, otherwise an empty span. */
struct span stacks_find(uintptr_t address);

/* Whether the span touches the part in use of the main stack or the calling thread's. It may come
 * before stacks_start(). */
bool stacks_may_have_frames_in(struct span span);
