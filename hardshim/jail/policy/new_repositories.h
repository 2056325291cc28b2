/* --project: what git would run from repositories that were not there at launch. */
#pragma once

/* Call before the jail starts, for each git directory, each work tree, and each hook or directory
 * of hooks that a config names. */
void remember_repository(const char *git);
void remember_work_tree(const char *top);
void remember_hooks_path(const char *path);

/* Call once the jail has ended, when nothing of its own can change the project any more. */
void check_new_repositories(const char *project);
