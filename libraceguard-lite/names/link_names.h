/* The names of the last few unfair links, for events about what was reached through them. */
#pragma once

#include <stdint.h>

#define LINK_NAME_SIZE 256

struct link_names {
    unsigned serial;
    uint64_t id; /* the inode_link_id() */
    char link[LINK_NAME_SIZE], target[LINK_NAME_SIZE];
};

/* Returns a number to find them by, or 0 if a name is NULL or too long. */
unsigned link_names_keep(uint64_t id, const char *link, const char *target);

/* Returns NULL once they are forgotten. Another thread may overwrite them at any time. */
const struct link_names *link_names_find(unsigned serial);
