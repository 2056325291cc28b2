/* The one decision behind every way to open a file. */
#pragma once

#include "libraceguard-lite/name.h"
#include "libraceguard-lite/verdict.h"

#include <sys/types.h>

/* Returns a descriptor, -errno, or PASS. Keeps errno. */
int guard_open(struct name name, int flags, mode_t mode);

/* Call when the program's own call has succeeded after PASS. */
void note_opened(struct name name, int flags);
