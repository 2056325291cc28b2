#include "common/library.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/readable.h"
#include "libraceguard-lite/verdict.h"

#include <errno.h>

const enum library this_library = LIBRARY_RACEGUARD;

/* Wrappers may have run already, so nothing is reset here. */
__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    library_start();
    readable_start();
    if (guard_is_on())
        cache_start();
    errno = saved;
}
