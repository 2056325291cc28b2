/* Running the command under the doctored library, and leaving nothing behind. */
#pragma once

#include "hardshim/race/call.h"

struct run {
    const char *program;
    char **command;
    const char *reset; /* a shell command, or NULL */
    bool repeats;      /* otherwise the command gets our stdin */
    unsigned timeout;  /* in seconds, or 0 for none */
    unsigned count;    /* of the runs so far */
    bool was_reached;  /* by the library, in any of them */
};

struct ending {
    int status; /* the exit status, or 128 plus a signal's number */
    bool timed_out, left_children;
};

/* Returns in a new process, which cleans up when it exits or its parent dies. Its only children
 * are the command's. The result is the name for the libraries' log. */
const char *runner_start(void);

/* Each call waits until `on_call`, if that is not NULL, has answered. When this returns, the
 * command and all its descendants are gone. */
struct ending runner_run(struct run *run, enum answer (*on_call)(const struct file_call *call));

/* Runs the reset command, if there is one, unwatched. Dies if it fails. */
void runner_reset(const struct run *run);
