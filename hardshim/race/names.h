/* The names that a command stopped at, and which of them are worth a run of their own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct name {
    const char *path;
    const char *shape; /* what the name has in common with its counterpart in another run */
    bool world_writable, exposed; /* of its directory */
    bool created;                 /* after this stop, and before any later stop at the same name */

    const char *function, *executable, *backtrace; /* from the log, or NULL */

    int watch;
    bool matched;
};

/* Directories born after this call count as the command's own. */
void names_begin_run(void);

/* Returns false if no link may be planted at `path`. */
bool name_describe(const char *path, struct name *name);

/* The first run. Call names_note_creations() whenever the descriptor is readable. */
int names_start_watching(void);
void names_add(const char *path);
void names_note_creations(void);

/* The first run's name that a later run's name stands for, or NULL. Each is given once a run. */
const struct name *names_match(const struct name *name);

extern struct name *names;
extern size_t name_count;
