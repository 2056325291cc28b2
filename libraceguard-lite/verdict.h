/* What happens once a rule has objected. Every rule ends here. */
#pragma once

#include "common/settings.h"
#include "libraceguard-lite/name.h"

#include <sys/types.h>

/* In place of a result or -errno: the wrapper should make the program's own call. */
#define PASS (-4096)

struct objection {
    const char *rule;
    struct name name;
    const char *reason;
    const char *link; /* where the offending link lies, if there is one */
    uid_t link_owner;
};

static inline bool guard_is_on(void)
{
    return settings()->raceguard_mode != RACEGUARD_OFF;
}

/* Unless raceguard.allow covers the name or the link, logs the event and
 * returns whether the call must fail. In kill mode it does not return. */
bool refuse(const struct objection *objection);

/* Says that a call goes ahead with less than the full protection. */
void report_unguarded(struct name name, const char *reason);
