#include "common/preload/start.h"
#include "common/config/library.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/misses.h"

#include <errno.h>

const enum library this_library = LIBRARY_RACEGUARD;

/* Wrappers may have run already, so nothing is reset here. */
__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    library_start();
    if (guard_is_on())
        misses_start();
    errno = saved;
}
