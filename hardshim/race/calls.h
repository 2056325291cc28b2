/* The calls that the command makes, and the names that they use. findings.h judges the calls, and
 * runs.h runs the command. Unless a comment says otherwise, all lasts until hardshim exits. */
#pragma once

#include "common/fs/fs.h"
#include "common/preload/message.h"
#include "hardshim/util/cli.h"

/* An absolute file name with no link in it. There is one record for each, so equal names are equal
 * pointers. */
struct name {
    const char *text, *base;
    struct name *parent; /* NULL at the root */

    /* The user gave this name or one below it. The working directory counts as an argument. */
    bool in_arguments, in_variables;
    bool is_handed; /* this very name is an argument, or TMPDIR */
    bool is_scratch;

    /* What the first run has done with it so far. */
    const struct file_call *last_call, *last_create, *last_move, *first_removal;
    bool by_temp_library, was_read;
    bool was_written_by_root;       /* by a path that another account could redirect */
    bool is_public;                 /* its last chmod opened it to others */
    struct finding *create_finding; /* about its mkdir or exclusive create */
    struct finding *read_finding;   /* about root's first read */
    struct new_file *new_file;      /* see readable.c */

    /* For backup.c. */
    unsigned written_in_run; /* the last replay that made or emptied an entry here, but for mkdir */
    const struct stat *as_saved; /* of the first entry here that this replay has a copy of */
};

/* An entry in a directory that someone else can write. */
struct weakness {
    struct name *name;
    const char *who;     /* in words; NULL if there is no weakness */
    bool world_writable; /* the directory is world-writable */
    bool sticky;         /* only an entry's owner can replace it there */
    bool is_own; /* sticky, and the entry is the caller's or root's, so nobody can replace it */
};

/* A place in source code. */
struct site {
    enum language language;
    const char *file; /* relative if below the working directory; NULL if unknown */
    int line;         /* 0 if unknown */
    bool is_exact;    /* otherwise other calls, on unrelated names, may have the same site */
};

struct file_call {
    /* Set by call_receive(). Equal strings are equal pointers. */
    enum use use;
    int flags;
    mode_t mode;
    pid_t pid;
    uid_t uid;
    gid_t gid, *groups;
    size_t group_count;
    bool by_temp_library; /* by code that picks random names and creates them exclusively */
    const char *function, *base, *path, *frames, *executable;
    struct site script; /* as an interpreter told it; otherwise its line is 0 */

    /* Set by call_resolve(). */
    struct name *name, *directory;
    struct inode inode;
    bool exists;
    bool parent_exists;           /* otherwise `name` is a directory on the way, and missing */
    bool misses;                  /* it finds nothing at the name, and creates nothing */
    bool creates;                 /* it puts a new entry at the name */
    struct weakness ancestor;     /* the first directory on the way that can be swapped */
    struct weakness last;         /* the last name, or a link that it leads through */
    struct weakness in_directory; /* the same, but also set for a call on a descriptor */

    /* Set by history_keep(). */
    size_t number; /* in the order of the run */
    const char *shape;
    const struct file_call *earlier;   /* on the same name */
    const struct file_call *last_miss; /* the same, but only if it found the name missing */
    struct file_call *next;            /* in the run */
    unsigned matched_in;               /* the last replay that made this call again */

    /* The first stat or access in the chain of `last_miss` that would have accepted a link. */
    const struct file_call *first_check;
};

struct process {
    struct site launch; /* the line at which its script last started a program */
    const struct file_call *last_create;
    bool has_read_private_file; /* or one of its children has */
};

/* name.c: records by key, and names as text. */

/* The record for a key, which is all zero at first. `*table` starts as NULL. */
void *table_at(void **table, const char *key, size_t size);
struct name *name_of(const char *text);
struct process *process_of(pid_t pid);

/* The name that a path leads to; or NULL, with errno. */
struct name *real_name(const char *path);

/* A copy that all equal texts share. */
const char *interned(const char *text);

/* The glob may use ksh's extensions, such as @(a|b). */
bool matches(const char *glob, const char *text);

/* The last component, with a star for each word that may be a pid, a time or random: any word with
 * a digit or a capital. `keeps_camel_case` spares words such as "apiKeys", and the letters of
 * "report7". Baselines hold these, so the result for a path must never change. */
const char *pattern_of(const char *path, bool keeps_camel_case);

/* inputs.c: the names that the user chose, and the files that are older than the run. */

void inputs_start(char **command);
void inputs_add_scratch(const char *folder);
void inputs_begin_run(void);
bool named_by_user(const struct name *name);

/* Whether an argument, such as the text of a script, has `text` in it. */
bool is_in_an_argument(const char *text);

/* Whether the user gave the name as a path, or within the text of an argument. */
bool mentioned_by_user(const struct name *name);

/* Whether the user handed this very folder to the command, or it lies in a --scratch folder. In
 * real use, such a folder may well be /tmp. */
bool is_stand_in_for_tmp(const struct name *folder);

/* Whether a time, or the birth of the entry at a name, is after the start of the present run. */
bool is_in_this_run(int64_t seconds, int64_t nanoseconds);
bool made_in_this_run(const struct name *name);

/* call.c: a call as libmktemp-doctored sent it, and the process that made it. */

/* Reads from a new connection. Fails unless the call is whole, and comes from the command. */
bool call_receive(int peer, struct file_call *call);

/* Takes the caller's ids and groups for file access, so that a process that has dropped root gains
 * nothing through us. NULL restores our own. Keeps errno. */
void call_act_as(const struct file_call *call);

bool call_is_check(const struct file_call *call);
bool call_is_exclusive(const struct file_call *call);
bool call_changes(const struct file_call *call);
bool call_only_reads(const struct file_call *call);
bool call_follows(const struct file_call *call);
bool program_is(const struct file_call *call, const char *glob);

/* These need the process to be still there. In arguments_of()'s result, each argument ends in NUL,
 * and an empty one ends the list. It lasts until the next call. */
bool has_argument(const struct file_call *call, const char *glob);
const char *arguments_of(pid_t pid);
pid_t parent_of(pid_t pid);

/* resolve.c: where a path leads, and who else could make it lead elsewhere. */

/* Returns false if the path cannot be resolved, or leads into /proc. */
bool call_resolve(struct file_call *call);

/* The nearest directory above the name that the caller has in a shared, sticky one. */
struct weakness own_folder_in_shared(const struct file_call *call);

/* history.c: the calls of the first run that a finding or a replay may need. */

extern struct file_call *first_call;

/* Returns a lasting copy. */
const struct file_call *history_keep(const struct file_call *call);

/* Whether this run has put an entry at the name. */
bool history_has_create(const struct name *name);

/* Whether the process, or any if `pid` is 0, has looked at the entry without following a link. */
bool history_has_lstat(const struct name *name, pid_t pid);

/* Whether a call of a replay is the same as `wanted`. Each call matches once in each replay. */
bool history_matches(const struct file_call *wanted, const struct file_call *call, unsigned replay);
