#pragma once

#include "libraceguard-lite/guard/call.h"

/* Returns 0, OWN_CALL, the call's own -errno, or TRY_AGAIN if the path needs a walk. If `facts` is
 * not NULL, it learns whether the last directory is closed. The path must be readable, unless the
 * call is an open and `facts` is NULL. It keeps errno. */
int resolve_by_kernel(const struct call *call, struct facts *facts, struct resolved *resolved);
