/* What status needs to know of a systemd unit. */
#pragma once

#include "hardshim/status/process.h"
#include "hardshim/status/report.h"

struct pids unit_members(const char *unit);

/* For a unit that is guarded, and starts programs that its own preload does not reach. */
void warn_of_lost_preload(struct report *report, const char *unit);
