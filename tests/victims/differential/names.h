/* When two spellings are one name, for the model. */
#pragma once

#include "differential.h"

struct spelling {
    char absolute[2 * PATH_SIZE]; /* empty if the starting directory has no path */
    char relative[PATH_SIZE];
    char last[PATH_SIZE];
    ino_t start, parent; /* 0 if there is none */
};

/* A look at the tree with the effective ids, unseen by the guard. */
bool look(int dirfd, const char *path, int flags, struct stat *file);
ino_t inode_at(int dirfd, const char *path, int flags); /* 0 if there is none */

/* The absolute name, with no link or dot in it, of something that exists. */
void real_name(int dirfd, const char *path, char *name);

/* With `climb`, a leading ".." is taken off the starting directory's path. */
void spell(struct spelling *spelling, int dirfd, const char *path, bool climb);
bool spelled_alike(const struct spelling *one, const struct spelling *other);
bool same_entry(const struct spelling *one, const struct spelling *other);
