/* Holding the window open between the choice of a name and its use.
 *
 * Signal handlers call in here: nothing may allocate, lock or change errno.
 * Nothing happens in a set-id process, whose caller must not be handed the race.
 */
#pragma once

/* `function` has picked `path` for a temporary file. */
void window_after_temp_name(const char *function, const char *path);

/* `function` has found `path` missing. Stops only if the name matches the glob. */
void window_after_miss(const char *function, int dirfd, const char *path);

/* `function` is about to open, create or change `path`. Stops only if the name matches the glob. */
void window_before_use(const char *function, int dirfd, const char *path);
