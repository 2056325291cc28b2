/* /etc/hardshim.conf, in two passes: errors can be logged only once the log target is known.
 *
 * It needs one descriptor, as the loader did, and only static memory, so that the limits set by
 * the caller of a set-id program cannot hide the file.
 */
#pragma once

#include "common/config/keys.h"

#define CONFIG_PATH "/etc/hardshim.conf"

struct config_result {
    const char *refusal; /* why none of the file counts */
    bool has_errors;
};

struct config_error {
    enum { IGNORED_SETTING, IGNORED_SECTION, IGNORED_FILE } ignored;
    const char *cause;
    const char *path;         /* NULL for the environment */
    unsigned line;            /* or 0 */
    const char *name, *value; /* may be NULL */
};

/* Calls `apply` for each valid setting that is meant for this program, in the file's order. If
 * `refusal` is then set, the caller must discard them. */
struct config_result config_file_read(void (*apply)(const struct config_value *, void *),
                                      void *context);

/* Reads the file again, for its errors. It stops after ten bad lines. */
void config_file_each_error(struct config_result result,
                            void (*visit)(const struct config_error *));
