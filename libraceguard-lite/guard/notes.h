/* What the guard remembers of a call that has succeeded. Everything here keeps errno. */
#pragma once

#include "libraceguard-lite/names/limits.h"
#include "libraceguard-lite/names/name.h"

void note_created(struct name name);
void note_opened(struct name name, int flags);
void note_linked(struct name name, const char *text);
void note_renamed_to(struct name name);

/* Gives a new descriptor, or the working directory after a change, its limit if it has one. */
void note_handle(int handle, struct limit limit);

/* Takes what limits_save() gave before the call. */
void note_resources_set(uint64_t saved_limits);
