/* Extended attributes, which hold ACLs and file capabilities too. A node that is not open is
 * reached through /proc. */
#pragma once

#include "libtxn/tree.h"

/* Returns false, with errno, on failure. */
bool xattrs_copy(struct node from, struct node to);

/* It is false on failure. */
bool xattrs_are_equal(struct node a, struct node b);

/* A checksum against accidents. */
uint64_t xattrs_sum(struct node node);

bool xattrs_give_capabilities(struct node node);
