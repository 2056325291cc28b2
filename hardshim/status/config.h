/* Reports bad lines in the config files, and files that the guards ignore. */
#pragma once

#include "hardshim/host/config.h"
#include "hardshim/status/report.h"

/* Also lists the files in the report. */
void config_check_installed(struct report *report);

/* For a file that is not installed yet, whose owner and mode do not matter. Returns its lines. */
const struct setting *config_check_file(struct report *report, const char *path);

/* `line` is 0 for what concerns the whole file. Without a `command`, it suggests an editor. */
void config_report_error(struct report *report, const char *path, unsigned line, const char *cause,
                         const char *command);
