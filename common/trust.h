/* Whose files a process may rely on. */
#pragma once

#include "common/inode.h"

/* In a user namespace this includes the owner who has no name there. */
bool uid_is_root(uid_t uid);

/* Root and the effective uid, but never the caller of a set-id program. */
bool uid_is_root_or_self(uid_t uid);

/* Those and raceguard.trust, with the same exception. */
bool uid_is_trusted(uid_t uid);

/* Whether someone untrusted may be able to add entries to a directory. */
bool directory_is_exposed(const struct inode *directory);

/* Whether someone untrusted could replace an entry. `entry` is NULL for a missing name. */
bool entry_can_be_swapped(const struct inode *directory, const struct inode *entry);
