/* What the jail may reach. Flags and lines of a policy file have the same keys, and add up. */
#pragma once

#include "hardshim/jail/init/init.h"
#include "hardshim/jail/policy/address.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fts.h>
#include <sys/stat.h>

#define JAIL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define UNLIMITED UINT64_MAX

struct strings {
    const char **at; /* NULL follows the last */
    size_t count;
};

struct share {
    const char *source; /* absolute, with no link in it */
    const char *target; /* absolute, in the jail */
    bool writable;
    bool sockets; /* the UNIX sockets there may be connected to */
    bool alias;   /* the target is the source's name as it was given, with a symlink in it */
    struct share *next;
};

/* It does not change once the jail has started. */
extern struct policy {
    struct share *shares;
    struct strings hidden;
    struct strings protected; /* no share makes these writable */
    struct strings forbidden; /* these are removed as soon as they appear */
    struct ranges connect, listen, accept;
    struct strings variables; /* NAME=VALUE; the last of a name counts */
    const char *directory;    /* or NULL for the scratch directory */
    const char *log;          /* or NULL */
    bool has_own_path;        /* it sets PATH */
    bool is_project, learns;
    uint64_t scratch_bytes, timeout_ms, max_processes; /* each is 0 until it is set */
} policy;

/* options.c: one key and its value. Both setters return NULL, or what is wrong. */
struct setting {
    const char *key, *value;
    const char *base;     /* where relative paths start, or NULL for the working directory */
    bool is_only_checked; /* it stands in a section for another program */
};
const char *policy_apply(const struct setting *setting);
const char *policy_set(const char *key, const char *value);
const char *policy_key(size_t index);          /* NULL after the last */
const char *policy_variable(const char *name); /* the value that it will have, or NULL */

/* policy_file.c: dies, naming the line, at the first error. */
void policy_read(const char *file, const char *program);

/* paths.c. A path is only as safe as the links that lead to it, so lists of paths to hide or
 * protect hold those too. No path here need exist. */
void strings_add(struct strings *list, const char *text); /* adds a copy */
void strings_add_all(struct strings *list, const char *const texts[]);
#define ADD_STRINGS(list, ...) strings_add_all(list, (const char *const[]){__VA_ARGS__, NULL})
bool strings_have(const struct strings *list, const char *text);
void paths_add_links_only(struct strings *list, const char *path);
void paths_add_with_links(struct strings *list, const char *path);
void paths_add_with_aliases(struct strings *list, const char *path);
const char *resolve_path(const char *path); /* like realpath */
const char *expand_home(const char *path, const char *home);
const char *parent_path(const char *path);
const char *create_path(const char *path, bool is_directory); /* with its parents; returns it */
mode_t mode_of(const char *path);                             /* 0 if stat fails */
bool path_exists(const char *path);                           /* a dangling link does */
FTS *walk_tree(const char *top, int options);                 /* it follows no link below the top */
bool matches_glob(const char *extended_glob, const char *text);

/* view.c: what the policy makes of a path in the jail. Nothing here looks at a file. */
extern const char *const system_directories[];       /* every jail has these, read-only */
extern const char *const private_directories[];      /* in memory, unless a share lies over them */
const struct share *view_share_at(const char *path); /* the innermost at or above it, or NULL */
const char *view_source_of(const char *path);        /* where it lies outside */
bool view_has_share_over(const char *path);          /* a share, under its real name */
bool view_has_mount_over(const char *path);          /* that, or a system directory */
bool view_shows(const char *path);                   /* either of those, or an alias */
bool view_is_relocated(const char *path);            /* the file there has another path outside */
bool view_hides(const char *path);
bool view_mounts_alias(const struct share *share);

/* command.c: the jail runs the program that the caller's shell would. */
const char *command_locate(const char *command); /* what a policy's sections are matched against */
const char *command_prefix(const char *program); /* its virtualenv or prefix, or else itself */

/* Shares a command that is given by its path, and sets PATH. Returns what else must be shared for
 * the right program to start. */
struct strings command_prepare(char **command);
