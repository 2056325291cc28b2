/* Our drop-in for a service. The file is also the record of the change. */
#pragma once

#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/systemctl.h"

#define ADMIN_UNITS "/etc/systemd/system"
#define DROP_IN_NAME "hardshim.conf"
/* A link to the drop-in, so that systemd reads it again after one such as override.conf. */
#define LATE_LINK_NAME "zz-hardshim.conf"

struct drop_in {
    const char *path; /* NULL if there is none */
    unsigned guards;
    struct mode mode;
    bool is_private; /* it mounts a preload list for this service alone; see drop_in.c */
    bool has_late_link;
};

/* What 'enable' gave a unit, through a drop-in of its own or of its template. This reads the file,
 * so it also knows of a change that systemd has not loaded. It needs no systemd. */
struct drop_in drop_in_of(const char *unit);

/* The last name under which systemd reads the drop-in. */
const char *drop_in_last_name(struct drop_in drop_in);

/* The units and templates that have a drop-in of ours, and then NULL. It needs no systemd. */
const char **drop_in_units(void);

/* The children that this unit is known to give a fresh environment, so that a drop-in misses them,
 * such as "jobs" for "cron.service"; or NULL. */
const char *launcher_children(const char *unit);

/* Whether the unit itself has a file of our drop-in's name. */
bool drop_in_exists(const char *unit);

/* Dies if the unit's drop-in was edited or is someone else's. */
void drop_in_require_replaceable(const char *unit);

/* `kept` is what the unit itself preloads, with % specifiers, and `libraries` are our paths. Both
 * are separated by spaces. Returns whether anything changed. */
bool drop_in_write(const char *unit, struct drop_in wanted, const char *kept,
                   const char *libraries);

/* Needs neither the unit nor the libraries. Returns false if a drop-in of ours stays. */
bool drop_in_remove(const char *unit);

/* Call this after the last change. It returns what systemd_reload() does. */
bool drop_ins_apply(void);

/* `text`, with each % written so that it starts no specifier. */
const char *without_specifiers(const char *text);

/* Prints the command that restarts the unit, or a template's instances. */
void advise_restart(const char *unit, const char *purpose);
