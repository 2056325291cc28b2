/* The opens that give the program its descriptor. They return it or -errno, may change errno,
 * and are cancellation points.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

#include <sys/types.h>

/* libc's openat, or that of the next preloaded library. It fails with -ENOSYS where the
 * program's seccomp filter forbids these flags. */
int next_open(struct name name, int flags, mode_t mode);

/* Fails with -ELOOP if any component is a link, and with -ENOSYS if it cannot tell. */
int next_open_without_links(struct name name, int flags, mode_t mode);

/* The system call openat2, for a program that has asked for it. */
int next_open_resolving(struct name name, int flags, mode_t mode, uint64_t resolve);

/* Opens a single component without following it. */
int next_open_entry(struct name name, int flags, mode_t mode);
