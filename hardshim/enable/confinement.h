/* What a service's own sandbox does to the guards. They inherit it, so they cannot see it. */
#pragma once

#include "hardshim/host/systemd/systemctl.h"

/* Dies if the service's SystemCallFilter= would kill it for a call that the set `guards` makes in
 * ordinary work. Warns if such a call would fail, or if logging an event would kill it. */
void check_system_calls(struct unit service, unsigned guards, bool with_openat2);

bool is_killed_for_openat2(struct unit service);

/* Warns if the service could not load the guards, or if they would work less well in it. */
void check_sandbox(struct unit service, unsigned guards);
