/* Suggests exceptions for the race guard, as text that its config reader accepts.
 *
 * Names may be any bytes. `origin` says where the need was seen, and `doubt` is NULL or the
 * caller's reason to comment the line out; both must be printable text, with "# " after any
 * newline. `owner` is the uid that owns the link, or negative if it is not known.
 */
#pragma once

#include <stdint.h>

void suggest_link(const char *origin, const char *link, const char *target, int64_t owner,
                  const char *doubt);
void suggest_allow(const char *origin, const char *program, const char *path, const char *doubt);
void suggest_nothing(const char *origin, const char *name, const char *why);

/* If not all fit in a config file, advised ones go first, then those that were added first. */
void print_suggestions(void);
