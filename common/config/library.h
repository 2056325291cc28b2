/* Which of our libraries this code is linked into. */
#pragma once

#include <stdbool.h>

enum library { LIBRARY_RAF, LIBRARY_RACEGUARD, LIBRARY_DOCTORED, LIBRARY_COUNT };

/* Each library defines this. */
extern const enum library this_library;

/* The "guard" field of this library's events. */
const char *library_guard_name(void);

/* Whether LD_PRELOAD names this library, in a process that is not set-id. */
bool library_obeys_environment(void);

/* Whether this is the first of our libraries in the process. That one speaks for all of them
 * about a setting they share. Only a constructor may ask. */
bool library_is_first(void);
