/* Finds the events in a stream, and decides how far each one's sender is known. */
#pragma once

#include "hardshim/events/summary.h"

#include <stdio.h>

/* Reads lines of text, or journalctl's JSON or export format. `only_root_writes` is said of the
 * stream's source. */
void formats_read(struct summary *summary, FILE *stream, bool only_root_writes);
