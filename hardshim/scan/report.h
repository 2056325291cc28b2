/* Prints the links that were found: as text, as JSON or as exceptions. */
#pragma once

#include "hardshim/scan/unfair.h"

#include <stdbool.h>
#include <stddef.h>

struct links {
    struct unfair_link *items;
    size_t count;
};

/* Puts the links of each group side by side, and drops repeats. Call it before the others. */
void links_sort(struct links *links);

/* Prints a line for each group, or for each link. */
void links_print(const struct links *links, bool in_groups);
void links_print_json(const struct links *links, bool complete);
void links_suggest(const struct links *links);
