/* The rights, R_OK and W_OK, that access() has granted to a set-id program's caller. */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call when access() has granted `mode` on a name to the real ids. */
void approvals_add(struct name name, int mode);

bool approvals_exist(void);

/* The approved rights that an open with `flags` uses. If memory ran out for an approval, its
 * rights count as approved on every name. */
int approvals_used(struct name name, int flags);
