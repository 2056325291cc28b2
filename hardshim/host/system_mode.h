/* The config file in which 'enable --system' keeps the mode that it was asked for. */
#pragma once

#include "common/config/file.h"
#include "hardshim/host/mode.h"

#define MODE_FILE CONFIG_DIRECTORY "/00-enable.conf"
/* An empty file, over which a service mounts its own mode; see systemd/drop_in.c. */
#define MODE_MOUNT_POINT CONFIG_DIRECTORY "/zz-service.conf"

/* The config lines that set a mode. */
const char *system_mode_text(struct mode mode);

/* The mode that the file holds; neither audit nor hardened if there is no file of ours. */
struct mode system_mode_read(void);

/* Writes the file, if `mode` needs one. Dies if the file is someone else's, or if the guards would
 * not read it. */
void system_mode_write(struct mode mode);

/* Returns false if a file of ours stays, as its format is unknown. */
bool system_mode_remove(void);
