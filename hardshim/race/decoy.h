/* A scratch file or folder of our own, and the one link to it that exists at a time. */
#pragma once

#include <stdbool.h>

/* `path` is where the decoy will be, in a private directory. */
void decoy_start(const char *path);

/* Makes the decoy afresh. */
void decoy_create(bool as_folder);

/* Whether it was written, truncated, replaced or given another mode, owner or time. */
bool decoy_changed(void);

/* Never replaces an entry. Returns false, with errno, if it cannot plant. A `foreign` link belongs
 * to nobody, if we have the privilege to give it away. */
bool decoy_plant(const char *path, bool foreign);

/* Removes the planted link wherever the command has moved it, and nothing else. */
void decoy_unplant(void);
