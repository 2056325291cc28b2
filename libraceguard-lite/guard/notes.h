/* What the guard remembers of a call that has succeeded. Everything here keeps errno. */
#pragma once

#include "libraceguard-lite/names/name.h"
#include "libraceguard-lite/names/restrictions.h"

void note_created(struct name name);

/* `fd` is -1 if it is not known. */
void note_opened(struct name name, int flags, int fd);

/* Gives a new descriptor, or the working directory after a change, its restriction or none. */
void note_handle(int handle, struct restriction restriction);

/* Takes what restrictions_save() gave before the call. */
void note_resources_set(uint64_t saved);
