/* Functions that pick a free name and leave creating it to the caller. */
#include "libraceguard-lite/wrappers/wrapper.h"

#include <stdio.h>
#include <stdlib.h>

static char *picked(char *path)
{
    if (!is_null(path) && path[0] && guard_is_on())
        misses_remember(HERE(path), MISS_TEMP_NAME, (struct probe){.time = probe_clock()});
    return path;
}

#define TEMP_NAME(function, parameters, arguments)                                                 \
    DECLARE_REAL(function);                                                                        \
    WRAPPER char *function parameters                                                              \
    {                                                                                              \
        return picked(REAL(function) arguments);                                                   \
    }

/* clang-format off */
TEMP_NAME(mktemp,   (char *template),                           (template))
TEMP_NAME(tmpnam,   (char buffer[L_tmpnam]),                    (buffer))
TEMP_NAME(tmpnam_r, (char buffer[L_tmpnam]),                    (buffer))
TEMP_NAME(tempnam,  (const char *directory, const char *prefix), (directory, prefix))
/* clang-format on */
