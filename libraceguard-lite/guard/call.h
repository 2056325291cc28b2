/* How a wrapper describes its call to the guard, and what it gets back. */
#pragma once

#include "libraceguard-lite/rules/rules.h"

enum goal {
    GOAL_PARENT, /* the directory that holds the last component */
    GOAL_ENTRY,  /* the last component itself */
    GOAL_TARGET, /* what it leads to */
};

struct call {
    struct name name;
    enum goal goal;
    unsigned acts; /* all that it may do; what is found at the name can rule some out */
    bool by_name;  /* the program's seccomp filter forbids the call on anything pinned */

    bool is_open;
    int flags; /* as for open; other calls may give O_DIRECTORY */
    mode_t mode;
    uint64_t resolve;            /* as for openat2 */
    int approved;                /* the rights that access() granted and this open uses */
    const struct misses *misses; /* NULL unless the name is remembered as missing */
};

struct outcome {
    enum {
        OUTCOME_OWN_CALL, /* make the program's own call */
        OUTCOME_PINNED,   /* make the call on what the walk holds */
        OUTCOME_AGAIN,    /* the name changed under us */
        OUTCOME_DONE,
        OUTCOME_FAILED,
    } kind;
    int fd;    /* if done */
    int error; /* if failed: an errno */
};

#define OUTCOME(name) ((struct outcome){.kind = OUTCOME_##name})

/* For what a system call gives: a descriptor, or -errno. */
static inline struct outcome outcome_of(int result)
{
    if (result < 0)
        return (struct outcome){.kind = OUTCOME_FAILED, .error = -result};
    return (struct outcome){.kind = OUTCOME_DONE, .fd = result};
}

static inline bool guard_is_on(void)
{
    return settings()->raceguard_mode != RACEGUARD_OFF;
}
