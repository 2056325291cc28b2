/* Our drop-in for a service. The file is also the record of the change. */
#pragma once

#include "hardshim/host/mode.h"

#include <stdbool.h>

/* The real name of the service that `argument` names. Dies unless it can take a drop-in. */
const char *drop_in_target(const char *argument);

/* `libraries` are paths separated by spaces. */
void drop_in_enable(const char *unit, const char *libraries, struct mode mode);

/* The unit whose drop-in `argument` means. Dies if there is neither a drop-in nor a unit. */
const char *drop_in_holder(const char *argument);

/* Neither needs the unit or the libraries to exist. Both return false if a drop-in of ours stays.
 */
bool drop_in_disable(const char *unit);
bool drop_in_disable_all(void);

/* Has systemd, if it is running, read the units again. Returns false if that failed. */
bool reload_systemd(void);
