/* This process's last refusal, for as long as it has changed nothing since. */
#pragma once

#include "common/config/settings.h"
#include "libraceguard-lite/names/name.h"

struct refusal {
    enum rule rule;
    uint64_t named;     /* the inode_link_id() of the path's own last component */
    uint64_t offending; /* and of the link that the rule objected to */
    uid_t owner;
    unsigned names;       /* for link_names_find() */
    uint64_t destination; /* the inode_identity() of the file that a refused rename would replace */
};

void last_refusal_remember(struct refusal refusal);
void last_refusal_add_destination(struct name name);

/* Call after a change has succeeded. */
void last_refusal_forget(void);

/* NULL if there is none. */
const struct refusal *last_refusal(void);
