/* Pages of live frames that the program has made unreadable or read-only, such as a guard page in
 * a local array. A stack repair would fault on them. */
#pragma once

#include "libraf/span.h"

/* For any pages that are about to lose some access. */
void holes_note(struct span pages);

/* A hole is never forgotten, and the space between two holes counts as one. */
bool holes_possible(struct span span);
