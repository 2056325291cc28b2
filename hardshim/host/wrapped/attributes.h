/* Everything about a file but its contents. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Copies owner, mode, times, ACL, capabilities and other extended attributes, or dies. `to` must
 * have its contents already: a write clears privileges. */
void attributes_copy(int from, const struct stat *status, int to, const char *path);

bool attributes_have_signature(int fd);
