/* Taking trusted links to directories, such as /var/run or `current`, out of a path, so that the
 * kernel can resolve it. Both functions keep errno.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call with the path of a trusted link that a walk has met before its last component. */
void trusted_links_note(const char *link);

/* Spells the name, which must be readable, with the texts of such links in their places. Returns a
 * scratch buffer, or NULL if it has none. The result has the same last component. */
char *trusted_links_replace(struct name name);
