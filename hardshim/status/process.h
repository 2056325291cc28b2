/* What can be seen of running processes. Their environment is never read: it proves nothing. */
#pragma once

#include "common/config/settings.h"
#include "hardshim/host/proc.h"
#include "hardshim/host/program.h"

struct process {
    pid_t pid;
    pid_t thread; /* one that lives: the first may have ended before the others */
    struct proc_stat stat;
    const char *executable;

    int maps_error;
    unsigned guards, stale; /* the set that is mapped, and those of it whose file is gone */
    const char *paths[GUARD_COUNT];
    struct modes modes[GUARD_COUNT];

    bool borrows_memory; /* its parent's, as after vfork; then no canary is read */
    int canary_error;
    uint64_t canary; /* for comparing; it must never be shown */
};

struct processes {
    struct process *items;
    size_t count;
};

/* Leaves out this command, and what runs no program: kernel threads, zombies and what has ended. */
struct processes processes_inspect(struct pids pids, bool with_canaries);

/* The first other process with the same canary, or NULL. Canaries must have been read. */
const struct process *process_with_same_canary(struct processes all, const struct process *process);

/* For a process with a guard: "/proc/PID/root" if it does not share our config files, as in a
 * container; otherwise "". */
const char *process_config_root(const struct process *process);

/* Returns false if the process's executable cannot be read. */
bool process_read_program(const struct process *process, struct program *program);
