/* Accounts as /etc/passwd and /etc/group list them. libc's functions cannot serve: they allocate,
 * lock and load modules. A file counts only if nobody but root can write it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum membership { MEMBER_NO, MEMBER_YES, MEMBER_UNKNOWN };

/* Unknown if a file is there but cannot be read or does not count. It keeps errno. */
enum membership account_is_in_group(uid_t uid, gid_t gid);

/* Copies the uid's digits of the account with this name, which need not end in NUL. It keeps errno.
 */
bool account_find(const char *name, size_t length, char *digits, size_t size);
