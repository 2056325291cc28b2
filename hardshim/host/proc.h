/* What /proc says about other processes. Wherever a pid is taken, a thread's id will do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pids {
    pid_t *items;
    size_t count;
};

struct proc_stat {
    const char *name;
    pid_t parent, session;
    bool has_terminal, is_asleep;
    bool runs_a_program; /* it is no kernel thread, and has not begun to exit */
    int64_t started;     /* nanoseconds since 1970, rounded up to the next clock tick */
};

struct proc_mapping {
    uintptr_t begin, end;
    const char *permissions; /* such as "r-xp" */
    uint64_t inode;
    const char *path; /* "" if there is none */
};

void pids_add(struct pids *pids, pid_t pid);
bool pids_have(struct pids pids, pid_t pid);

/* Every process, and every thread of one, in ascending order. */
struct pids proc_all(void);
struct pids proc_threads(pid_t pid);

/* A process, then its descendants. Empty if there is no such process. */
struct pids proc_family(pid_t pid);

/* Returns false if the process is gone. */
bool proc_stat(pid_t pid, struct proc_stat *stat);

/* A number from /proc/PID/status, such as "Tgid"; or -1. */
long proc_status_number(pid_t pid, const char *key);

/* Where a link such as "exe" or "cwd" leads; or "". */
const char *proc_link(pid_t pid, const char *name);

/* Visits each line of /proc/PID/maps; its strings last for the visit. Returns 0 or an errno. */
int proc_each_mapping(pid_t pid, void (*visit)(const struct proc_mapping *mapping, void *context),
                      void *context);

/* Reads a file that does not know its own size, as in /proc and /sys. Returns the text, which lasts
 * until exit, or NULL with errno. */
char *read_whole_file(const char *path);
