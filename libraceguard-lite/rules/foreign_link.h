#pragma once

#include "common/walk.h"
#include "libraceguard-lite/name.h"

/* The untrusted links whose text a walk is in the middle of. Start with all zero. */
struct foreign_links {
    struct pending_links *pending;
    int count;
};

/* Whether the rule cares about a link in this directory. */
bool foreign_link_applies(const struct inode *link, const struct inode *directory);

/* Call before following a pinned link that the rule applies to. Returns 0 or -ENOMEM. */
int foreign_link_enter(struct foreign_links *links, const struct walk *walk);

/* Call with each thing that is no link: the pinned entry, or the directory in which a missing
 * one is to be created. Returns 0, or -EACCES to refuse. */
int foreign_link_arrive(struct foreign_links *links, const struct walk *walk,
                        const struct inode *reached, struct name name, bool opens);

void foreign_link_end(struct foreign_links *links);
