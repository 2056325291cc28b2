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

void pids_add(struct pids *pids, pid_t pid);
bool pids_have(struct pids pids, pid_t pid);

/* Every process, in ascending order. */
struct pids proc_all(void);

/* A process, then its descendants. Empty if there is no such process. */
struct pids proc_family(pid_t pid);

/* Returns false if the process is gone. */
bool proc_stat(pid_t pid, struct proc_stat *stat);

/* A thread that still runs the program, or 0. The first may have ended before the others. */
pid_t proc_live_thread(pid_t pid);

/* The effective uid; 0 if the process can become root again; -1 if it is gone. */
uid_t proc_uid(pid_t pid);

/* The text of its maps; or "". */
const char *proc_maps(pid_t pid);

/* Whether it started with this "NAME=VALUE" in its environment. */
bool proc_has_variable(pid_t pid, const char *assignment);

/* Where a link such as "exe" or "cwd" leads; or "". */
const char *proc_link(pid_t pid, const char *name);

/* Whether such a link, as "root" or "ns/mnt", reads the same as our own. */
bool proc_shares(pid_t pid, const char *name);

/* Returns false, with errno, unless it has read all. */
bool proc_read_memory(pid_t pid, uintptr_t address, void *into, size_t size);

/* Reads a file that does not know its own size, as in /proc and /sys. Returns the text, which lasts
 * until exit, or NULL with errno. */
char *read_whole_file(const char *path);
