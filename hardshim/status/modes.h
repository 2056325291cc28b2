/* In which mode each guard runs. */
#pragma once

#include "common/config/modes.h"
#include "hardshim/host/libraries.h"
#include "hardshim/status/report.h"

/* Fills in `modes` if these pages of a process hold a guard's record of them. */
void modes_read(pid_t thread, uintptr_t begin, uintptr_t end, struct modes *modes);

/* What the config files give a program, or for NULL one that no section names. */
struct modes modes_configured(const char *program);

/* Such as "auto" for libraf, or "deny" and "standard" for the race guard; NULL if not known. */
const char *mode_name(enum library guard, const struct modes *modes);
const char *level_name(const struct modes *modes);

/* Adds `mode`, and for the race guard `level`, to a guard's JSON object. */
void modes_describe(json_t *object, enum library guard, const struct modes *modes);

/* For a guard that `who` has. */
void modes_judge(struct report *report, const char *who, enum library guard,
                 const struct modes *modes);
