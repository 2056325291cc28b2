/* Walks a path and puts each step to the rules. Everything here keeps errno. */
#pragma once

#include "common/walk.h"
#include "libraceguard-lite/name.h"
#include "libraceguard-lite/rules/appeared.h"
#include "libraceguard-lite/verdict.h"

enum goal {
    GOAL_PARENT, /* the directory that holds the last component */
    GOAL_ENTRY,  /* the last component itself */
    GOAL_TARGET, /* what it leads to */
};

struct resolution {
    struct name name;
    enum goal goal;
    bool only_reads, opens, creates, needs_directory;
    int rights;                /* for the rule `swap` */
    struct appeared *appeared; /* NULL unless the name is remembered as missing */

    struct walk walk; /* where it ended; `entry` is -1 if there is a file to create */
    bool judged;      /* a rule was at stake, so only the very file that was pinned will do */
    bool swappable;   /* someone untrusted could change where the path leads */
};

/* Returns 0; -errno, where -EAGAIN means "start again"; or PASS if the program's own call is as
 * safe as any. Call walk_end afterwards in every case. */
int resolve(struct resolution *resolution);

/* For when descriptors, memory or system calls run out, with `error`: looks at the path by name.
 * Returns PASS or `error`. */
int resolve_by_name(const struct resolution *resolution, int error);
