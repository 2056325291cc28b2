/* What /proc says about one process. Its environment is never read: it proves nothing. */
#pragma once

#include "common/config/modes.h"
#include "hardshim/host/libraries.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pids {
    pid_t *items;
    size_t count;
};

struct process {
    pid_t pid, parent;
    pid_t thread; /* one that lives: the first may have ended before the others */
    const char *name;

    int maps_error;
    unsigned current, stale; /* sets of guards */
    const char *copies[GUARD_COUNT];
    struct modes modes[GUARD_COUNT];
    bool program_known, has_stack_protector;

    bool borrows_memory; /* its parent's, as after vfork; then no canary is read */
    int canary_error;
    uint64_t canary;
};

void pids_add(struct pids *pids, pid_t pid);

/* A process, then its descendants. Empty if there is no such process. */
struct pids process_family(pid_t pid);

/* Returns false for what runs no program: a kernel thread, a zombie, or a process that is gone. */
bool process_inspect(pid_t pid, struct process *process);

/* Fills in `current`, `stale`, `copies` and `modes`. Returns 0 or an errno. */
int process_read_maps(struct process *process);
