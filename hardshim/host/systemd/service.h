/* The services that a name given to 'enable' or 'disable' stands for.
 *
 * Where systemd does not answer, as while an image is built, a service is looked up in the usual
 * directories, and has only the few properties that finding its files takes. */
#pragma once

#include "hardshim/host/systemd/systemctl.h"

#define ADMIN_UNITS "/etc/systemd/system"

/* Has systemd, if it is running, read the units again. Says so and returns false if that failed. */
bool reload_systemd(void);

/* "apache2" becomes "apache2.service". Dies if the argument cannot name a service. */
const char *service_name(const char *argument);

/* As systemd_unit(), with or without systemd. */
struct unit service_find(const char *name);

/* The units that need a drop-in if `service` is to be guarded: itself, or an umbrella's parts. For
 * a part that is an instance it is the template, so that later instances are guarded too. */
struct units service_parts(struct unit service);

/* These services, and after them the instances of those that are templates. */
struct units service_with_instances(struct units services);

/* The unit file and the drop-ins, in the order in which systemd reads them, and then NULL. */
const char **service_files(struct unit service);
