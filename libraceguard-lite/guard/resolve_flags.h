/* The `resolve` flags of a program's openat2. Our walk obeys only RESOLVE_IN_ROOT. The others
 * forbid ways to a file, so the kernel is asked whether they allow the way to what the walk has
 * pinned. That is safe because the call is then made on that very inode, by no path.
 */
#pragma once

#include "common/fs/walk.h"
#include "libraceguard-lite/guard/call.h"

/* 0, or the -errno with which the flags fail the call. */
int resolve_flags_error(const struct call *call);

/* 0 if the flags allow the walk's entry, or for a missing one its directory. Otherwise
 * TRY_AGAIN or -errno. */
int resolve_flags_confirm(const struct call *call, const struct walk *walk, bool missing);
