/* Running the command under the doctored library, and leaving nothing behind. */
#pragma once

#include <stdbool.h>

struct run {
    const char *program;
    char **command;
    unsigned timeout;
    void (*on_stop)(const char *path); /* the command waits until this returns */
    int watched;                       /* a descriptor to poll as well, or -1 */
    void (*on_readable)(void);
};

struct ending {
    int status; /* the exit status, or 128 plus a signal's number */
    bool timed_out, left_children;
};

/* Returns in a new process, which cleans up when it exits or its parent dies. Its only children
 * are the command's. The result is a private directory, to hold "log" and "decoy". */
const char *runner_start(void);

/* When it returns, the command and all its descendants are gone. */
struct ending runner_run(const struct run *run);
