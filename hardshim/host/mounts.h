/* Which file systems a search of the whole machine leaves out. */
#pragma once

#include <jansson.h>

/* The mount points of network, FUSE and kernel file systems, as the keys of an object that the
 * caller releases. The root is never among them. */
json_t *mounts_to_skip(void);
