/* What this process has made, as far as the rules ask. Nothing is recorded for a rule that is
 * off.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call after making a symlink. Returns false if there is no room to remember it. */
bool made_link(struct name name, const char *text);

bool made_any_link(void);
bool made_link_with(uint64_t mark, uint64_t text_mark);

/* Call before a chown. `flags` is as for fstatat. */
void made_gift(struct name name, int flags, uid_t receiver);

/* Call after creating an entry, which is a gift if the process goes by a uid that it does not
 * always trust. */
void made_entry(struct name name);

bool made_and_gave_away(const struct inode *entry);

/* Whether the file system gives `owner` what this process makes in `directory`, as NFS does for a
 * squashed root. That owner's files cannot be told from ours there. A file system that may do so is
 * asked by making and removing an empty file, so ask only about what is to be refused. */
bool made_files_go_to(uid_t owner, struct name directory);
