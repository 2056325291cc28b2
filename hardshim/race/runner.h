/* Running the command under the doctored library, and serving its calls. */
#pragma once

#include "hardshim/race/call.h"

struct run {
    const char *program;
    char **command;
    const char *reset;   /* a shell command, or NULL */
    bool is_proving;     /* otherwise the command keeps our stdin, terminal and process group */
    unsigned timeout;    /* in seconds, or 0 for none */
    unsigned count;      /* of the runs so far */
    bool library_loaded; /* in any of them */
};

struct run_result {
    int status; /* the exit status, or 128 plus a signal's number */
    bool timed_out, left_children;
};

/* Returns in a new process, which cleans up when it exits or its parent dies. Its only children
 * are the command's. The result is the name for the libraries' log. */
const char *runner_start(void);

/* Each call waits until `on_call`, if that is not NULL, has answered. When this returns, the
 * command is gone. So are its descendants, under --prove or after a timeout. */
struct run_result runner_run(struct run *run, enum answer (*on_call)(const struct file_call *call));

/* Runs the reset command, if there is one, unwatched. Dies if it fails. */
void runner_reset(const struct run *run);
