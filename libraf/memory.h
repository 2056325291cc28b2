/* Walking all the memory in which a frame could be kept. */
#pragma once

#include "libraf/stacks.h"

/* Visits the private, writable memory that the process has written to. No other thread may be
 * running. Returns NULL, or the reason why nothing was visited. */
const char *memory_visit(void (*visit)(struct span));
