/* The names at which Apache has checked for a symlink, as SymLinksIfOwnerMatch makes it do.
 *
 * A tenant's .htaccess can make Apache look at any number of files, for any time, between that
 * check and the open. No memory of recent looks can cover that. So these names are never forgotten,
 * and a link at one of them must always be fair, which a link that passes Apache's check is.
 *
 * Nothing here locks or changes errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Call after an lstat that succeeded, with the address that it returns to. */
void apache_note_lstat(const char *path, const void *caller);

/* For the first `length` bytes of the path. After very many checks it may wrongly say yes. */
bool apache_has_checked(const char *path, size_t length);
