/* The links behind this process's last refusal, for as long as it has changed nothing since. */
#pragma once

#include "common/config/settings.h"
#include "libraceguard-lite/names/name.h"

struct refusal {
    enum rule rule;
    uint64_t named,
        offending; /* the inode_link_mark() of the path's own link, and of the bad one */
    uid_t owner;
    const char *link, *target; /* may be NULL */
};

void refused_note(struct refusal refusal);

/* Call after a change has succeeded. */
void refused_forget(void);

bool refused_any(void);

/* The last refusal if the name is one of its links, or else NULL. */
const struct refusal *refused_at(struct name name);
