/* The things that 'status' can judge. Each adds its findings to the report. */
#pragma once

#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/status/report.h"

void status_of_process(struct report *report, const char *digits);
void status_of_unit(struct report *report, struct unit unit);
void status_of_program(struct report *report, const char *path);
void status_of_config_file(struct report *report, const char *path);
void status_of_machine(struct report *report);
