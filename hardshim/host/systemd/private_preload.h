/* Guarding a service whose start script clears the environment, and LD_PRELOAD with it.
 *
 * Its drop-in has systemd mount two files, for that service alone: a preload list over
 * /etc/ld.so.preload, and the mode over the last file of the config directory. The rest of the
 * machine sees only the mount points, which are empty if we made them. */
#pragma once

#include "hardshim/host/mode.h"
#include "hardshim/host/systemd/systemctl.h"

bool clears_environment(struct unit service);

/* Not where mounts are forbidden, as the service would then not start. Nor under SELinux, where it
 * could not read the files. */
bool private_preload_is_possible(void);

/* The line for the drop-in. */
const char *private_preload_line(const char *unit);

/* Returns whether anything changed. */
bool private_preload_write(const char *unit, const char *libraries, struct mode mode);
void private_preload_remove(const char *unit);

/* Removes the empty mount points, if no service uses them any more. */
void private_preload_clean_up(void);
