/* The inode flags and project id that chattr(1) sets. Only files and directories have them. */
#pragma once

#include <stdbool.h>

/* Gives `to` those of `from`, and removes any that it has inherited. Call it while `to` is empty,
 * since some flags cannot be set later. Returns false with errno. */
bool flags_copy(int from, int to);

bool flags_are_equal(int a, int b);

/* Lets a directory take in files of any project, until the next flags_copy(). */
bool flags_stop_project_inheritance(int directory);
