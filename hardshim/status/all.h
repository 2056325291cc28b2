/* Every running service and set-id program, guarded or not. */
#pragma once

#include "hardshim/status/report.h"

/* Puts the totals and the restart commands before the report's other lines, and the lists after
 * them. Returns how many services and programs have a guard. */
size_t list_all(struct report *report);

/* Judges the processes of just these units, without listing them. NULL ends the list. */
void judge_enabled_services(struct report *report, const char **units);
