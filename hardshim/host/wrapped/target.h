/* The installed program: opened once, and replaced in one step. */
#pragma once

#include "hardshim/host/program.h"
#include "hardshim/host/wrapped/image.h"

/* How the name of a directory for a new file begins. */
#define STAGE ".hardshim-stage-"

struct target {
    const char *path, *directory; /* absolute and free of links */
    int directory_fd, fd;
    struct program program;
    struct image image;
};

/* A name without a slash is looked up in PATH. Dies if it is not there. */
const char *target_path(const char *argument);

/* Dies unless `path` leads to a regular file that no untrusted user could replace. */
struct target target_open(const char *path);

/* Dies if something is known to stand in the way of target_replace(). */
void target_require_replaceable(const struct target *target);

/* Gives the name new contents, with the owner, mode, times and attributes that it has now. */
void target_replace(const struct target *target, struct image contents);

/* Removes what a killed target_replace() left in the directory. */
void target_sweep(const struct target *target);

/* Whether `path` leads nowhere. */
bool is_gone(const char *path);
