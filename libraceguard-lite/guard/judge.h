/* The one place where a call's path is walked and the rules are asked. It keeps errno. */
#pragma once

#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/limits.h"

struct judgement {
    struct outcome outcome; /* any but "done" */
    struct limit limit;     /* for a handle that the call gives */
    bool missing;           /* the call is to create the entry */
    bool exact;             /* a rule was at stake, so only the very entry that was seen will do */
};

/* False if no rule can object to the call unless there is a symlink in its path. */
bool judge_is_needed_without_links(const struct call *call);

/* If the outcome is "pinned", an open goes on from the walk's anchor and way. For any other call
 * the walk's entry is the call's goal. Call walk_end afterwards in every case. */
struct judgement judge(const struct call *call, struct walk *walk);

/* For a call that alters the file behind a descriptor. Returns 0, or -errno to refuse. */
int judge_descriptor(int fd);
