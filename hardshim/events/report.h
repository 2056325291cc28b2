/* Prints a summary, for a person or as JSON. */
#pragma once

#include "hardshim/events/summary.h"

void summary_print(const struct summary *summary);
void summary_print_json(const struct summary *summary);

/* Prints a line, starting with `prefix`, for each reason why events may be missing. */
void summary_print_gaps(const struct summary *summary, const char *prefix);
