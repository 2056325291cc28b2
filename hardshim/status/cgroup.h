/* The processes of a systemd unit: those in its control group, and in the groups below. */
#pragma once

#include "hardshim/host/proc.h"
#include "hardshim/host/systemd/systemctl.h"

struct pids unit_pids(struct unit unit);
