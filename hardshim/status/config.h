/* The config files, as the guards' own reader sees them, with the place of every setting. */
#pragma once

#include "common/config/settings.h"
#include "hardshim/status/report.h"

struct setting {
    const char *path;
    unsigned line;
    const char *section; /* NULL at the top of a file */
    const char *name;
    struct config_value value;
    struct setting *next;
};

/* The valid settings of the installed files, in the order in which the guards read them. `root` is
 * "", or what config_root_of() returned. */
const struct setting *config_settings(const char *root);

/* The same for this machine, but it also lists the files in the report, with their errors. */
const struct setting *config_check_installed(struct report *report);

/* The same for a file that is not installed yet, whose owner and mode do not matter. */
const struct setting *config_check_file(struct report *report, const char *path);

/* `line` is 0 for what concerns the whole file. */
void config_report_error(struct report *report, const char *path, unsigned line, const char *cause,
                         const char *command);

/* "/proc/PID/root" if the process has config files of its own, as in a container; otherwise "". */
const char *config_root_of(pid_t pid);

/* A config file, or their directory, that was changed after `time`; or NULL. */
const char *config_changed_since(const char *root, int64_t time);

/* Times are in nanoseconds since 1970. */
bool has_changed_since(const char *path, int64_t then);

/* The command that opens an editor at a line. */
const char *edit_command(const char *path, unsigned line);
