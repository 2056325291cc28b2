/* Asking the race guard's own walk and rule about a link on disk. */
#pragma once

#include <sys/types.h>

/* A symlink by its `name` relative to the descriptor `directory`, and by its absolute `path`. */
struct found_link {
    int directory;
    const char *name, *path;
};

struct unfair_link {
    const char *link, *target; /* absolute; the target is NULL if its name is too long */
    uid_t owner;
};

/* Reads the machine's exceptions. Whatever its mode, links are judged as under `deny`. */
void unfair_start(void);

/* Hands over each link on the way through this one for which root's write would be refused. */
void unfair_each(const struct found_link *entry,
                 void (*visit)(const struct unfair_link *link, void *context), void *context);
