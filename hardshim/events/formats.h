/* Finding the events in a stream, and how far each one's sender is known. */
#pragma once

#include "hardshim/events/summary.h"

#include <stdio.h>

/* Reads lines of text, or the journal's export format. `only_root_writes` is said of the file that
 * the stream comes from. */
void formats_read(struct summary *summary, FILE *stream, bool only_root_writes);
