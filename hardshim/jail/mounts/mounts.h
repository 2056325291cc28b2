/* The jail's file tree. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* The kernel keeps this directory of every /proc empty, as a place for mounts, and no share can lie
 * in it. So mounts of our own there are in nobody's way. */
#define SPARE_DIRECTORY "/proc/fs/nfsd"

/* plan.c: adds the tree to bubblewrap's arguments, and tells the watcher of its part. */
void mounts_add(struct strings *arguments);

/* scan.c: protects the set-id files in the shares. Dies at a socket that Landlock cannot deny. */
void scan_shares(int landlock_abi);

/* etc_files.c: each returns a descriptor for bubblewrap, or -1 to keep the machine's file. */
int make_hosts_file(void);
int make_passwd_file(void);

/* root.c. Root's program has no capabilities but still has uid 0, and so owns most files. */
void root_restrict(void);                          /* call it before any thread starts */
const char *root_source_of(const char *directory); /* what to mount as this system directory */
void root_find_private(const char *directory, struct strings *found);
void root_make_devices_read_only(void); /* in the child that becomes bubblewrap */

/* watcher.c: a process that keeps paths in the jail so. They need not exist yet. */
enum restriction { KEEP_HIDDEN, KEEP_READ_ONLY, KEEP_ABSENT };
void watcher_add(const char *path, enum restriction restriction);

/* Returns its pid once every path is dealt with, 0 if there is no path, or -1 on failure. */
pid_t watcher_start(void);
