/* The links behind this process's last refusal, for as long as it has changed nothing since. */
#pragma once

#include "common/settings.h"
#include "libraceguard-lite/names/name.h"

/* Takes two values of inode_link_mark(): the link that was named, and the one objected to. */
void refused_note(enum rule rule, uint64_t named, uint64_t offending);

/* Call after a change has succeeded. */
void refused_forget(void);

bool refused_any(void);

/* If the name is one of those links, gives the rule that refused. */
bool refused_link_is(struct name name, enum rule *rule);
