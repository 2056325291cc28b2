/* Suggests exceptions for the race guard, as text that its config reader accepts.
 *
 * Names may be any bytes. `origin` says where the need was seen, and `doubt` is NULL or the
 * caller's reason to comment the line out; both must be printable text, with "# " after any
 * newline.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct suggestions {
    struct suggestion *items;
    size_t count;
};

/* `owner` is the uid that owns the link, or negative if it is not known. */
void suggest_link(struct suggestions *list, const char *origin, const char *link,
                  const char *target, int64_t owner, const char *doubt);
void suggest_allow(struct suggestions *list, const char *origin, const char *program,
                   const char *path, const char *doubt);

/* A comment that says why `name` gets no line. */
void suggest_nothing(struct suggestions *list, const char *origin, const char *name,
                     const char *why);

/* Prints each line once, and empties the list. If not all fit in a config file, active ones go
 * first, then those that were added first. */
void suggestions_print(struct suggestions *list);
