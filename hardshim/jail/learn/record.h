/* For --learn: records what the program is denied. It decides nothing, so a jailed program
 * that swaps an argument behind its back gains nothing. Any thread may call these. */
#pragma once

#include "hardshim/jail/supervisor/request.h"

struct attempt {
    enum attempt_kind {
        NEED_READ,   /* a path is missing, or is a directory that was listed */
        NEED_WRITE,  /* it, or its directory, is missing or read-only */
        WROTE,       /* a write that the jail did not stop, perhaps in its scratch space */
        CREATED,     /* a new file in a cache; its directory gets a WROTE */
        WROTE_BELOW, /* one of those two, or a directory above it */
        NEED_SOCKET,
        NEED_ADDRESS,
    } kind;
    struct attempt *next;
    char name[]; /* an absolute path in the jail, or the value of a `connect` line */
};

void learn_record(enum attempt_kind kind, const char *name);

/* For when the jail has ended. */
bool learn_has(enum attempt_kind kind, const char *name);

/* Looks at a call that names a file. Returns false if it is of another kind. */
bool learn_from_path(const struct request *request);

void learn_from_connect(const struct request *request);

/* The distinct attempts so far. `*is_whole` is false if there were too many to keep. */
const struct attempt *learn_attempts(bool *is_complete);
