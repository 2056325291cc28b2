/* Call stacks for events, from libunwind. */
#pragma once

#include "common/sys/text.h"

/* Opens libunwind. Only a constructor may call this. Returns NULL, or why it failed. */
const char *backtrace_load(void);

/* Adds the caller's stack, innermost frame first and without our own frames, as
 * "function+0x1c(/path/to/object+0x11a9) < ...", or "unavailable". */
void backtrace_add(struct text *out);
