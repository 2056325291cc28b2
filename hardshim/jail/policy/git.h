/* Finding git repositories, and reading their files. */
#pragma once

#include <stdbool.h>

/* `key` is "section.name", with any subsection left out. */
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
