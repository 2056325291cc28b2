/* The links behind this process's last refusal, for as long as it has changed nothing since. */
#pragma once

#include "common/config/settings.h"
#include "libraceguard-lite/names/name.h"

struct refusal {
    enum rule rule;
    uint64_t named;     /* the inode_link_id() of the path's own last component */
    uint64_t offending; /* and of the link that the rule objected to */
    uid_t owner;
    unsigned names; /* for link_names_find() */
};

void last_refusal_remember(struct refusal refusal);

/* Call after a change has succeeded. */
void last_refusal_forget(void);

bool last_refusal_exists(void);

/* The last refusal if the name is one of its links, or else NULL. */
const struct refusal *last_refusal_at(struct name name);
