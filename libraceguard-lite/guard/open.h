/* The one way to open a file. Each returns a descriptor, -errno or OWN_CALL, and keeps errno.
 * If the program's own call then succeeds, tell note_opened().
 */
#pragma once

#include "common/sys/kernel.h"
#include "libraceguard-lite/guard/call.h"

/* `next` is the function that the wrapper stands in front of, or NULL to have the program's own
 * call wherever that is safe. */
int guard_open(struct name name, int flags, mode_t mode, const void *next);

/* The same for a `how` that the kernel accepts. */
int guard_openat2(struct name name, const struct open_how *how, const void *next);

/* The same, for a descriptor that is to go to fdopen or fdopendir, which call fcntl. */
int guard_open_stream(struct name name, int flags, const void *next, bool cancellable);
