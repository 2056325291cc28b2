/* The things that 'status' can judge. Each adds its findings to the report. */
#pragma once

#include "hardshim/host/program.h"
#include "hardshim/status/process.h"
#include "hardshim/status/report.h"

void status_of_processes(struct report *report, struct pids pids);
void status_of_program(struct report *report, const char *path);
void status_of_machine(struct report *report);
void status_of_all(struct report *report);
void status_of_config(struct report *report);

/* Returns false, with the report untouched, if `name` is not a unit's. */
bool status_of_unit(struct report *report, const char *name);

/* Fills in the copy of each guard that the loader would give a program of glibc's, or NULL. */
void guards_loaded_by(const struct program *program, const char *paths[GUARD_COUNT]);

/* The set of guards that the loader gives every program. */
unsigned guards_system_wide(void);
