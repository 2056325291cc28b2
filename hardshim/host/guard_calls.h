/* The system calls that the race guard makes in place of a program's own. */
#pragma once

#include <stdbool.h>

struct substitute {
    const char *name, *replaces; /* the second is a list with commas */
    /* For a call that `classic` avoids: its number, which is all that an old auditctl knows of it
     * and is the same on all our processors, and the first kernel on which it replaces a call. */
    const char *number, *since;
};

/* Ends with one that has no name. */
extern const struct substitute substitutes[];

/* Whether the kernel is `release` or later, and the machine's config does not say `classic`. */
bool guard_uses_calls_of(const char *release);
