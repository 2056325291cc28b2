/* The program that 'wrap' or 'unwrap' works on. It is read once, patched and checked in memory, and
 * replaced in one step. */
#pragma once

#include "hardshim/host/program.h"
#include "hardshim/util/files.h"

struct target {
    const char *path; /* absolute and free of links */
    int fd;
    struct program program;
    struct bytes contents;
};

/* A name without a slash is looked up in PATH. Dies if it is not there. */
const char *target_path(const char *argument);

/* Whether `path` leads nowhere. */
bool is_gone(const char *path);

/* Dies unless `path` leads to a regular file that no untrusted user could replace. Removes what an
 * interrupted command left beside it. */
struct target target_open(const char *path);

/* Dies if something is known to stand in the way of target_replace(). */
void target_require_replaceable(const struct target *target);

/* Gives the name new contents, with the owner, mode, times and attributes that it has now. */
void target_replace(const struct target *target, struct bytes contents);

/* The path by which the program needs a guard, or NULL. A linker names a library by its soname;
 * only wrapping names one by its path. */
const char *wrapped_with(const struct program *program, enum library guard);
bool is_wrapped(const struct program *program);

/* Dies unless the result loads, with the guards. */
struct bytes patch_add_guards(struct bytes original, const char *path);

/* What the target was before it was wrapped, or as near to that as can be had. */
struct bytes patch_original(const struct target *target);

/* The target's other names, and then NULL: those in its directory, or on its whole file system. */
char **search_links(const struct target *target, bool everywhere);

/* The unrecorded programs that need this installation's libraries, in the system's program
 * directories and beside each recorded program; and then NULL. */
char **search_wrapped(void);
