/* Small helpers for descriptors and directory streams. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

#define OPEN_DIRECTORY (O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Closes `fd` unless it is -1, and keeps errno. */
void close_fd(int fd);

/* Whether `name` in `parent`, with this status, is the root of a mount. Before Linux 5.8 that
 * can be told only of a directory. */
bool is_mount_root(int parent, const char *name, const struct statx *status);

/* fdopendir, except that `fd` may be -1 and is closed on failure. */
DIR *stream_from(int fd);

/* The number of entries in a directory, or -1. */
long count_entries(int directory);

/* readdir without "." and "..". */
const struct dirent *next_entry(DIR *stream);
