/* Names of files and descriptors. Everything here keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The path of a directory descriptor or AT_FDCWD. Returns its length, or -errno. */
long path_of_descriptor(int fd, char *out, size_t size);

/* Writes `path` as an absolute name without "." components or repeated slashes. Links and ".."
 * stay as they are. Returns false, leaving `path` as given or its start, if that cannot be done. */
bool path_absolute(int dirfd, const char *path, char *out, size_t size);

/* The same for a path with no link in it, where ".." can be taken out too. */
bool path_physical(int dirfd, const char *path, char *out, size_t size);

/* Whether /proc is the kernel's. */
bool path_proc_is_mounted(void);

/* Whether it is, and has this device number. */
bool path_is_proc_device(uint64_t device);

/* A name under /proc that leads to what `fd` refers to. */
struct proc_name {
    char text[40];
};

/* Returns false if /proc is missing, or is not the kernel's. */
bool path_through_proc(int fd, struct proc_name *name);

/* Whether `path` is `top` or lies below it. Both are absolute, with no ".", ".." or spare slash. */
bool path_is_at_or_below(const char *path, const char *top);

/* The running program. Returns false if /proc cannot tell. */
bool path_of_executable(char *out, size_t size);
