/* A summary, for a person or as JSON. */
#pragma once

#include "hardshim/events/summary.h"

void summary_print(const struct summary *summary);
void summary_print_json(const struct summary *summary);

/* A line for each way in which the groups are not the whole story, each starting with `prefix`. */
void summary_print_gaps(const struct summary *summary, const char *prefix);
