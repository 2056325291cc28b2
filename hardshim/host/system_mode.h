/* The config file in which 'enable --system' keeps the mode that it was asked for. */
#pragma once

#include "common/config/config.h"

#include <stdbool.h>

#define MODE_FILE CONFIG_DIRECTORY "/00-enable.conf"
/* An empty file, over which a service mounts its own mode; see systemd/drop_in.c. */
#define MODE_MOUNT_POINT CONFIG_DIRECTORY "/zz-service.conf"

/* What 'enable' is asked to have the race guard do. The machine's config decides the rest. */
struct mode {
    bool audit, hardened;
    bool classic; /* raceguard.syscalls = classic; only for the whole system */
};

static inline bool mode_is_set(struct mode mode)
{
    return mode.audit || mode.hardened || mode.classic;
}

/* The config lines that set a mode. */
const char *system_mode_text(struct mode mode);

/* The mode that the file holds; neither audit nor hardened if there is no file of ours. */
struct mode system_mode_read(void);

/* Writes the file, if `mode` needs one. Dies if the file is someone else's, or if the guards would
 * not read it. */
void system_mode_write(struct mode mode);

/* Returns false if a file of ours stays, as its format is unknown. */
bool system_mode_remove(void);
