/* Visiting everything below a directory, without following a link. */
#pragma once

#include <stdbool.h>

struct found_file {
    int directory;
    const char *name, *path;
    unsigned char type; /* a DT_ value, and not DT_UNKNOWN or DT_DIR */
};

/* `top` is absolute, with no link in it. Mounts below it are left out unless they are local and
 * hold ordinary files. Shows progress if stderr is a terminal. Returns false, having said why, if
 * something could not be read. */
bool descend(const char *top, void (*visit)(const struct found_file *entry, void *context),
             void *context);
