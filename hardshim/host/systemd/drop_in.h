/* Our drop-in for a service. The file is also the record of the change. */
#pragma once

#include "hardshim/host/mode.h"

#include "hardshim/host/systemd/systemctl.h"

struct drop_in {
    const char *path; /* NULL if there is none */
    unsigned guards;
    struct mode mode;
};

/* What 'enable' gave a unit, through a drop-in of its own or of its template. This reads the file,
 * so it also knows of a change that systemd has not loaded. It needs no systemd. */
struct drop_in drop_in_of(const char *unit);

/* The units and templates that have a drop-in of ours, and then NULL. It needs no systemd. */
const char **drop_in_units(void);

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
