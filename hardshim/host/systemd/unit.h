/* Finding a service's files as systemd does, whether or not it is running. */
#pragma once

#include "hardshim/host/systemd/systemctl.h"

#define ADMIN_UNITS "/etc/systemd/system"

/* "apache2" becomes "apache2.service". Dies if the argument cannot name a service. */
const char *unit_name(const char *argument);

/* The path of the unit's main file, or NULL. */
const char *unit_file(const char *name);

/* The unit that `name` is an alias of, or else `name`. */
const char *unit_real_name(const char *name);

/* The paths of the drop-ins that apply, in the order in which they do, and then NULL. */
const char **unit_drop_ins(const char *name);
