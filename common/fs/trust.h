/* Whose files a process may rely on. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* In a user namespace where the machine's root has no name, this includes every nameless owner. */
bool uid_is_root(uid_t uid);

/* Whether this process is set-id, and `uid` is its caller and not root. */
bool uid_is_set_id_caller(uid_t uid);

/* Root and the effective uid, but never the caller of a set-id program. */
bool uid_is_root_or_self(uid_t uid);
