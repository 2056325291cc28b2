/* Small helpers for descriptors and directory streams. */
#pragma once

#include <dirent.h>

/* Closes `fd` unless it is -1, and keeps errno. */
void release(int fd);

/* fdopendir, except that `fd` may be -1 and is closed on failure. */
DIR *stream_from(int fd);

/* readdir without "." and "..". */
const struct dirent *next_entry(DIR *stream);
