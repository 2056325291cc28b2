/* Walking all the memory in which a frame could be kept. */
#pragma once

#include "libraf/span.h"

/* Both visit only pages that the process has written to. No other thread may be running. They
 * return NULL, or the reason why nothing was visited. */

/* All private, writable memory. */
const char *memory_visit(void (*visit)(struct span));

/* The main stack, the calling thread's, and every listed one. This needs no /proc, but with no page
 * map a listed stack may be shared with other processes, and goes to the second function. */
const char *memory_visit_stacks(void (*visit)(struct span), void (*visit_unsure)(struct span));

/* Which of those stacks holds the address, or an empty span. */
struct span memory_stack_at(uintptr_t address);
