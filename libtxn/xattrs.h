/* Extended attributes, which hold ACLs and file capabilities too. A node that is not open is
 * reached through /proc. */
#pragma once

#include "libtxn/tree.h"

#include <linux/limits.h>

typedef bool xattr_filter(const char *name);

struct xattr_name {
    char text[XATTR_NAME_MAX + 1];
};

/* Copies every attribute but those that `is_left_out`, which may be NULL, picks. Returns false,
 * with errno, on failure. `failed`, unless NULL, then names the attribute, or is empty if the
 * attributes could not be listed. */
bool xattrs_copy(struct node from, struct node to, xattr_filter *is_left_out,
                 struct xattr_name *failed);

/* Attributes that cannot be read count as unequal. */
bool xattrs_are_equal(struct node a, struct node b);

/* A checksum of the names and values. It shows an accident, but not a forgery. */
uint64_t xattrs_sum(struct node node);

bool xattrs_give_capabilities(struct node node);
