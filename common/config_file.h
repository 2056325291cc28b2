/* /etc/hardshim.conf, in two passes: errors wait until the log target is known.
 *
 * It needs one descriptor, as the loader did, and only static memory, so that the limits set by
 * the caller of a set-id program cannot hide the file.
 */
#pragma once

#include "common/config_keys.h"

#define CONFIG_PATH "/etc/hardshim.conf"

struct config_file {
    int fd;
    const char *refusal; /* why none of it counts */
    bool has_errors;
};

/* Calls `apply` for each valid setting that is meant for this program, in the file's order. If
 * `refusal` is then set, the caller must discard them. */
struct config_file config_file_read(void (*apply)(const struct config_value *, void *),
                                    void *context);

/* Logs what was wrong, if this library is the one to speak, and closes the file. */
void config_file_finish(const struct config_file *file);
