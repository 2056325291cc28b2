#pragma once

#include "libtxn/tree.h"

/* Gives `to` the entry's owner, extended attributes, mode and times, and stores its inode number in
 * `*inode`. Returns false with a message. */
bool copy_metadata(const struct visitor *visitor, const struct entry *entry, struct node to,
                   uint64_t *inode);
