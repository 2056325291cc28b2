/* One call on a file name, as libmktemp-doctored sent it, and the process that made it. */
#pragma once

#include "common/preload/message.h"

#include <stdbool.h>
#include <sys/types.h>

struct file_call {
    enum use use;
    int flags;
    pid_t pid;
    uid_t uid;
    gid_t gid;
    mode_t mode;
    bool by_temp_library; /* by code that picks random names and creates them exclusively */
    const char *function, *base, *path, *script, *frames, *executable;

    /* The rest is set once the call is kept; see history.h. */
    size_t number; /* in the order of the run */
    const char *name;
    const char *shape; /* the name without its letters and digits, to find the call in a replay */
    bool existed;      /* there was an entry at the name */
    bool is_swappable; /* another account could have replaced the name, or a directory above */
    bool misses;       /* it finds nothing at the name, and creates nothing */
    bool creates;      /* it puts a new entry at the name */
    const struct file_call *earlier; /* on the same name */
    struct file_call *next;          /* in the run */
    bool matched;                    /* by a call of the current replay */
};

/* Reads one from a new connection. Returns false unless it is whole, and comes from a process of
 * the command. The texts last until the next. */
bool call_receive(int peer, struct file_call *call);

/* Takes the caller's ids for file access, so that a process that has dropped root gains nothing
 * through us. NULL restores our own. */
void call_act_as(const struct file_call *call);

bool call_is_check(const struct file_call *call);
bool call_is_exclusive(const struct file_call *call);
bool call_changes(const struct file_call *call);
bool call_follows(const struct file_call *call);

/* Whether this is cp without an option that spares the destination. Its O_EXCL protects nothing:
 * cp uses it only if it found the name missing, and otherwise writes to whatever is there. */
bool call_is_plain_cp(const struct file_call *call);

/* 0 if the process is gone. */
pid_t parent_of(pid_t pid);

/* Each argument ends in NUL, and an empty one ends the list. It lasts until the next call. */
const char *arguments_of(pid_t pid);
