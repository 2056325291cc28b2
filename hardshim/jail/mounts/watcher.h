/* A process that keeps paths in the jail hidden, read-only or absent. */
#pragma once

#include <stdbool.h>

/* The kernel keeps this directory of every /proc empty, as a place for mounts, and no share can lie
 * in it. So mounts of our own there are in nobody's way. */
#define SPARE_DIRECTORY "/proc/fs/nfsd"

enum restriction { KEEP_HIDDEN, KEEP_READ_ONLY, KEEP_ABSENT };

/* `path` is a path in the jail, and need not exist yet. */
void watcher_add(const char *path, enum restriction restriction);

/* Takes a descriptor of the jail's mount namespace. Returns once every path is dealt with, or false
 * if that failed. With no paths there is no process. */
bool watcher_start(int namespace);

/* True once, when the process has ended by itself. The jail must then end too. */
bool watcher_has_failed(void);

void watcher_stop(void);
