/* --project: the working directory, without the files that make git run a command. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* project.c: shares and protects the project, and returns its directory. */
const char *project_share(void);

/* new_repositories.c. Before the jail starts, it is told of each git directory, each work tree, and
 * each hook or directory of hooks that a config names. The check is for when the jail has ended. */
void remember_repository(const char *git);
void remember_work_tree(const char *top);
void remember_hooks_path(const char *path);
void check_new_repositories(const char *directory);

/* files.c. `key` is "section.name", with any subsection left out. */
typedef void git_setting_handler(const char *file, const char *key, const char *value);

/* Calls `found` for each setting of one file. A file that cannot be read counts as empty. */
void git_read_config(const char *file, git_setting_handler *found);

/* Matches a key against an extended glob, in any letter case. */
bool git_key_is(const char *key, const char *pattern);

/* `name` in `directory`, unless it is absolute. A ".." stays, since a link may come before it. */
const char *git_path(const char *directory, const char *name);
bool git_has(const char *directory, const char *name);

/* The real path that a one-line file such as .git or commondir names after `prefix`, or NULL. */
const char *git_read_pointer(const char *directory, const char *name, const char *prefix);

bool is_git_directory(const char *path);

/* Visits each git directory, and each directory with a ".git". */
void git_find_repositories(const char *directory, void (*on_git_directory)(const char *git),
                           void (*on_work_tree)(const char *top));
