/* What this process has made, for the rules `own-link` and `squatter`. Nothing is recorded for a
 * rule that is off.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call after making a symlink. Returns false if there is no room to remember it. */
bool made_remember_link(struct name name, const char *text);

bool made_any_link(void);

/* Takes a link's inode_link_id() and link_text_id(). */
bool made_link(uint64_t id, uint64_t text_id);

/* Call after making or changing something by its real name. Only a directory is recorded. */
void made_remember_directory(struct name name, int fstatat_flags);

/* Whether the process had made or changed the directory before it made this link to it. */
bool made_link_to_own_directory(uint64_t id, const struct inode *directory);

/* Whether `squatter` or `squatter-read` is on. */
bool squatters_matter(void);

/* Call before a chown. */
void made_remember_chown(struct name name, int fstatat_flags, uid_t receiver);

/* Call after creating an entry. It matters if the process goes by a uid that it does not always
 * trust. */
void made_remember_entry(struct name name);

/* Whether the entry has an untrusted owner only through one of those two. */
bool made_and_gave_away(const struct inode *entry);
