/* /etc/hardshim.conf, and then each *.conf of its directory in byte order. Errors are collected in
 * a second reading, since they can be logged only once the log target is known.
 *
 * Reading needs one descriptor, as the loader did, and only static memory, so that the limits set
 * by the caller of a set-id program cannot hide a file.
 */
#pragma once

#include "common/config/keys.h"

#define CONFIG_PATH "/etc/hardshim.conf"
#define CONFIG_DIRECTORY "/etc/hardshim.conf.d"

struct config_error {
    enum { IGNORED_SETTING, IGNORED_SECTION, IGNORED_FILE } ignored;
    const char *cause;
    const char *path;         /* NULL for the environment */
    unsigned line;            /* or 0 */
    const char *name, *value; /* may be NULL */
};

/* Calls `apply` for each valid setting that is meant for the program, in the order of reading.
 * `program` is as for config_match_section. Returns false if there are errors. */
bool config_files_read(const char *program, void (*apply)(const struct config_value *, void *),
                       void *context);

/* Reads the files again, for their errors. It stops after ten bad lines in each. */
void config_files_each_error(void (*visit)(const struct config_error *));
