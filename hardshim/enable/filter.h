/* Whether a service's SystemCallFilter= lets the guards' own calls through. They inherit the
 * filter, so they cannot see it. */
#pragma once

#include <stdbool.h>

struct filter {
    const char *words; /* of every line in order, each after a blank; "~" starts a denied one */
    bool has_error_number;
};

/* A setting_visitor for a struct filter. */
void filter_note(void *filter, const char *path, const char *key, char *value);

/* Dies if the service would be killed in ordinary work. Warns of less. */
void filter_check(const struct filter *filter, const char *unit, unsigned guards);
