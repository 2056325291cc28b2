/* Which guards the dynamic loader would give a program, worked out from files alone.
 *
 * The loader is never asked. Even when it only lists libraries, as for ldd, it runs code that the
 * program names, such as a DT_AUDIT module; and root may be asking about any user's file.
 */
#pragma once

#include "hardshim/host/preload.h"
#include "hardshim/host/program.h"

/* The entries of PRELOAD_FILE that name a guard, ended by NULL. */
const char *const *preload_entries(void);

/* The file that an entry or a DT_NEEDED name stands for, if `program` could load it; or NULL. */
const char *loader_find(const struct program *program, const char *name);

/* Returns the set of guards that `program` would load, and fills in the file of each. */
unsigned guards_loaded_by(const struct program *program, const char *paths[GUARD_COUNT]);

/* The set of guards that PRELOAD_FILE gives to ordinary programs. */
unsigned guards_system_wide(void);

/* Whether the program names this machine's loader, and not one that it brings along. */
bool uses_system_loader(const struct program *program);

/* This command, which stands for any ordinary program. */
const struct program *ordinary_program(void);
