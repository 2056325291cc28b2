/* Asks the running systemd about units, through 'systemctl show'.
 *
 * Functions that return units die if systemctl fails. What they return lasts until exit. */
#pragma once

#include <stdbool.h>

struct unit {
    const char *name;       /* the real and full name, such as "ssh.service" for "sshd" */
    const char *properties; /* for unit_property() */
};

struct units {
    struct unit *items;
    int count;
};

bool systemd_is_running(void);

/* Whether it is running, and systemctl can reach it. */
bool systemd_answers(void);

/* The properties of systemd itself. */
struct unit systemd_manager(void);

/* A unit that does not exist has the LoadState "not-found". A template, such as "web@.service",
 * gets the properties of an instance that has no files of its own. */
struct unit systemd_unit(const char *name);

/* The loaded units, active or not, that match a pattern such as "*.service", sorted by name. */
struct units systemd_units(const char *pattern);

/* Has systemd, if it is running, read the units again. Says so and returns false if that failed. */
bool systemd_reload(void);

/* "apache2" becomes "apache2.service". Dies if the argument cannot name a service. */
const char *service_name(const char *argument);

/* As systemd_unit(). Where systemd does not answer, as while an image is built, the service is
 * looked up in the usual directories, and has only the few properties that 'enable' needs. */
struct unit service_find(const char *name);

/* The units that need a drop-in if `service` is to be guarded: itself, or an umbrella's parts. For
 * a part that is an instance it is the template, so that later instances are guarded too. The
 * instances of those templates come last. */
struct units service_parts(struct unit service);

/* Whether this is a service that only groups others, as postgresql.service does. */
bool unit_is_umbrella(struct unit unit);

/* The units that do this one's work: an umbrella's parts, a template's instances, or itself. */
struct units unit_workers(struct unit unit);

/* The value, or "". A property that systemctl prints several times has one value on each line. */
const char *unit_property(struct unit unit, const char *key);
bool unit_has(struct unit unit, const char *key, const char *value);

/* The words of a list such as DropInPaths or Environment, unquoted, and then NULL. */
const char **unit_list(struct unit unit, const char *key);

/* The value that Environment= gives a variable, or NULL. */
const char *unit_variable(struct unit unit, const char *variable);

/* The program of the last ExecStart=, or "". */
const char *unit_command(struct unit unit);

/* "web@a.service" for "web@.service" and "a". */
const char *unit_instance(const char *template, const char *instance);

/* The name of the unit whose file or drop-in directory this is. */
const char *unit_of_path(const char *path);

bool unit_is_template(const char *name);

/* "web@.service" for "web@a.service"; NULL if `name` is no instance. */
const char *unit_template(const char *name);

/* Appends `unit`, unless the list has one of that name. */
void units_add(struct units *units, struct unit unit);
