/* The memory that the program seems to have made into stacks of its own.
 *
 * An entry may be wrong or stale, so whoever reads its pages asks the kernel about them first.
 * Everything here is safe across threads, in signal handlers and across a fork, and keeps errno.
 */
#pragma once

#include "libraf/span.h"

#include <stddef.h>

enum stack_kind {
    STACK_PLAIN,
    STACK_OF_CONTEXT, /* it was given to makecontext */
    STACK_GUESSED,    /* it begins with a guard page, and may end early */
};

struct listed_stack {
    struct span pages;
    enum stack_kind kind;
};

/* Stacks that end in the same page are one entry. Returns false if that entry had already been
 * given to makecontext. */
bool stack_list_add(struct span stack, enum stack_kind kind);

/* Drops the entry that ends where `memory` ends, if it lies wholly inside. */
void stack_list_remove(struct span memory, enum stack_kind kind);

bool stack_list_is_empty(void);

/* False once a stack has found no room. */
bool stack_list_is_complete(void);

/* `*cursor` starts at zero. Returns false after the last entry. */
bool stack_list_next(size_t *cursor, struct listed_stack *stack);
