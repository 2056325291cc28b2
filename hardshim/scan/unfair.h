/* Asking the race guard's own walk and rule about a link on disk. */
#pragma once

#include "hardshim/util/descent.h"

#include <sys/types.h>

struct unfair_link {
    const char *link, *target; /* absolute; the target is NULL if its name is too long */
    uid_t owner;
};

/* Reads the machine's exceptions. Whatever its mode, links are judged as under `deny`. */
void unfair_start(void);

/* Hands over each link on the way through this one for which root's write would be refused. */
void unfair_each(const struct found_file *entry,
                 void (*visit)(const struct unfair_link *link, void *context), void *context);
