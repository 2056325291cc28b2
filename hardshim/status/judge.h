/* Whether running processes have the guards and the settings that they should have. */
#pragma once

#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/status/process.h"
#include "hardshim/status/report.h"

/* From best to worst. */
enum state { STATE_GUARDED, STATE_NEEDS_RESTART, STATE_UNGUARDED, STATE_UNREADABLE };

/* Reports the problems of processes that belong to `unit`, or to none if that is NULL. Returns the
 * worst of their states. */
enum state judge_processes(struct report *report, const struct unit *unit,
                           struct processes processes);

/* Reports what is wrong with the settings that a unit's next process would get. */
void judge_unit_settings(struct report *report, const char *unit);

/* Such as "process 12 (nginx)". */
const char *process_label(const struct process *process);
