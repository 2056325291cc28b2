/* What common/ needs to know about the library it is linked into. */
#pragma once

#include <stdbool.h>

enum library { LIBRARY_RAF, LIBRARY_RACEGUARD, LIBRARY_DOCTORED, LIBRARY_COUNT };

/* For a large array, which the linker then puts after all other variables. Those share one page,
 * where every further page that start-up touches would cost each process a fault. */
#define LARGE __attribute__((common))

/* Each library defines this. */
extern const enum library this_library;

/* Each library calls this from its constructor. It keeps errno. */
void library_start(void);

bool library_has_started(void);

/* The "guard" field of this library's events. */
const char *library_guard_name(void);

/* Whether the process is setuid, setgid or has file capabilities (AT_SECURE). */
bool process_is_set_id(void);

/* Whether LD_PRELOAD names this library, in a process that is not set-id. */
bool library_obeys_environment(void);

/* Whether this is the first of our libraries in the process. That one speaks for all of them
 * about a setting they share. */
bool library_is_first(void);
