/* The one decision behind every way to open a file. */
#pragma once

#include "libraceguard-lite/name.h"
#include "libraceguard-lite/verdict.h"

#include <sys/types.h>

/* Returns a descriptor, -errno, or PASS, and keeps errno. `next` is the function that the wrapper
 * stands in front of, if there is one. */
int guard_open(struct name name, int flags, mode_t mode, const void *next);

/* The same, for a descriptor that is to go to fdopen or fdopendir, which call fcntl. */
int guard_open_stream(struct name name, int flags, const void *next, bool cancellable);

/* Call when the program's own call has succeeded after PASS. */
void note_opened(struct name name, int flags);
