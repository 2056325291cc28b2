/* What another account may do, worked out as the kernel would: by mode, ACL and groups. */
#pragma once

#include "common/fs/climb.h"
#include "libraceguard-lite/rules/rules.h"

/* Whether `uid` has `rights`, as for access(), to the walk's entry, or to its directory if the
 * entry is `missing`, and may search every directory above. What cannot be known counts as no. */
bool account_may(uid_t uid, int rights, const struct walk *walk, bool missing);

/* Whether an entry of this directory may be one that we made ourselves. */
enum ownership ownership_of(const struct inode *entry, const struct climb *directory);
