#pragma once

#include "libraceguard-lite/guard/call.h"

/* Those of Linux 6. open ignores any other, and openat2 rejects it unless the kernel knows it. */
#define KNOWN_OPEN_FLAGS 0x7fffc3

/* Opens what was resolved, or the program's own name, and restricts the descriptor if it must be.
 * Returns that, -errno or TRY_AGAIN. It may change errno, and is a cancellation point. */
int open_resolved(const struct call *call, const struct resolved *resolved, bool by_own_name);
