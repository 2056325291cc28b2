/* Whose files a process may rely on. */
#pragma once

#include "common/inode.h"

/* Root and the effective uid, but never the caller of a set-id program. */
bool uid_is_trusted(uid_t uid);

/* Whether someone untrusted may be able to add entries to a directory. */
bool directory_is_exposed(const struct inode *directory);
