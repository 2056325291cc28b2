/* What happens once a rule has objected, or the guard cannot act. */
#pragma once

#include "libraceguard-lite/rules/rules.h"

/* Whether raceguard.allow covers the name. */
bool name_is_allowed(struct name name);

/* Unless the rule is off or the name is allowed, logs the event and returns whether the call must
 * fail. In kill mode it does not return. `owner` is that of the link or entry, or UNKNOWN_UID. */
bool report_refusal(struct name name, struct verdict verdict, uid_t owner);

/* Says that a call goes ahead with less than the full protection. */
void report_unguarded(struct name name, const char *reason);
