/* A short way past trusted links to directories, such as /var/run or `current`.
 *
 * No rule objects to such a link, so its text can be put in its place, and the kernel can then
 * clear the whole path in one call. All that is remembered is where to look: each use reads the
 * link and its owner afresh. Both functions keep errno.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

struct shortcut {
    char path[384];
};

/* Call with the path of a trusted link that a walk has met before its last component. */
void shortcut_note(const char *link);

/* Spells the name, which must be readable, without the trusted links that were noted. Returns
 * false if there are none in it. The result may have other links, and has the same last component.
 */
bool shortcut_find(struct name name, struct shortcut *shortcut);
