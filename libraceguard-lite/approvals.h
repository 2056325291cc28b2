/* The rights that access() has granted on each name. Nothing is ever evicted: a caller who hands a
 * set-id program many names must not be able to push one out.
 */
#pragma once

#include "libraceguard-lite/name.h"

/* `rights` holds R_OK, W_OK or both. */
void approvals_add(struct name name, int rights);
bool approvals_exist(void);

/* If memory ran out for an approval, its rights count as approved on every name. */
int approvals_of(struct name name);
