/* Opening the journal or a file, through a helper program where one is needed.
 *
 * What cannot be read is said on stderr, and makes the summary incomplete.
 */
#pragma once

#include "hardshim/events/summary.h"

void source_read_journal(struct summary *summary);

/* "-" is stdin. */
void source_read_file(struct summary *summary, const char *path);
