/* Names that this process got by resolving an unfair link, as realpath does.
 *
 * One is kept for 2 seconds or 200 calls, whichever is less, and each refusal starts that again.
 * PHP answers from a cache of its own for 120 seconds, so there a name is kept just that long.
 * Everything here keeps errno.
 */
#pragma once

#include "libraceguard-lite/names/name.h"
#include "libraceguard-lite/names/restrictions.h"

struct resolved_name {
    struct restriction restriction;
    const char *rest; /* of the path that was asked about, below the resolved name */
    unsigned place;
};

/* Whether this is PHP, or an Apache with mod_php. If so, names are kept for longer from now on. */
bool program_is_php(void);

/* `path` is absolute. Unless `also_relative`, only an absolute spelling with no ".." meets it.
 * Returns false if another name had to be forgotten before its time. */
bool resolved_names_remember(const char *path, struct restriction restriction, bool also_relative);

/* Call once for each call that takes a path. */
void resolved_names_count_call(void);

bool resolved_names_exist(void);

/* Whether the name, which must be readable, is such a name or lies below one. */
bool resolved_names_find(struct name name, struct resolved_name *found);

/* Call when it has caused a refusal. */
void resolved_names_renew(const struct resolved_name *found);
