/* Whose files a process may rely on. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A user namespace shows every owner that it does not map as uid 65534, and often the machine's
 * root is one of them. They then all count as root, unless the namespace has a real uid 65534 too.
 */
bool uid_is_root(uid_t uid);

/* The same, but also if it has. That is enough for a file in /etc, which only root can put there.
 */
bool uid_may_be_root(uid_t uid);

/* Tells the two apart for a directory. Only the namespace's root can; others get false. */
bool directory_owner_is_unmapped(int dirfd, const char *path);

/* Whether this process is set-id, and `uid` is its caller and not root. */
bool uid_is_set_id_caller(uid_t uid);

/* Root and the effective uid, but never the caller of a set-id program. */
bool uid_is_root_or_self(uid_t uid);
