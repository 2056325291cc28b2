/* Ranges of addresses. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#define WORD sizeof(uintptr_t)

struct span {
    uintptr_t begin, end;
};

static inline uintptr_t span_size(struct span span)
{
    return span.end - span.begin;
}

static inline bool span_holds(struct span span, uintptr_t address)
{
    return span.begin <= address && address < span.end;
}

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.begin < b.end && b.begin < a.end;
}

/* Every page that the span touches. */
static inline struct span span_to_pages(struct span span)
{
    uintptr_t page = (uintptr_t)getpagesize();
    return (struct span){span.begin & -page, (span.end + page - 1) & -page};
}

/* Moves up a bound that threads share. */
static inline void atomic_max(_Atomic uintptr_t *bound, uintptr_t value)
{
    uintptr_t old = *bound;
    while (old < value && !atomic_compare_exchange_weak(bound, &old, value))
        continue;
}
