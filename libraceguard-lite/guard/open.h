/* The one way to open a file. The outcome is "done", "failed" or "own call", and errno is kept.
 * If the program's own call then succeeds, tell note_opened().
 */
#pragma once

#include "common/sys/kernel.h"
#include "libraceguard-lite/guard/call.h"

/* `next` is the function that the wrapper stands in front of, or NULL to have the program's own
 * call wherever that is safe. */
struct outcome guard_open(struct name name, int flags, mode_t mode, const void *next);

/* The same for a `how` that the kernel accepts. */
struct outcome guard_openat2(struct name name, const struct open_how *how, const void *next);

/* The same, for a descriptor that is to go to fdopen or fdopendir, which call fcntl. */
struct outcome guard_open_stream(struct name name, int flags, const void *next, bool cancellable);
