/* A few static buffers, then mmap. The static ones keep a guard working when a caller has
 * lowered RLIMIT_AS. One that a fork or a longjmp leaves taken is lost, which costs only speed.
 */
#include "common/sys/sys.h"

#include <stddef.h>
#include <sys/mman.h>

#define STATIC_BUFFERS 9 /* a refused rename that is logged to a file needs this many */

LARGE char scratch_buffers[STATIC_BUFFERS][SCRATCH_SIZE] __attribute__((aligned(16)));
static bool taken[STATIC_BUFFERS];

void *scratch_take(void)
{
    for (int i = 0; i < STATIC_BUFFERS; i++)
        if (!__atomic_exchange_n(&taken[i], true, __ATOMIC_ACQUIRE))
            return scratch_buffers[i];
    return sys_map(SCRATCH_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void scratch_return(void *buffer)
{
    for (int i = 0; i < STATIC_BUFFERS; i++) {
        if (buffer == scratch_buffers[i]) {
            __atomic_store_n(&taken[i], false, __ATOMIC_RELEASE);
            return;
        }
    }
    if (buffer)
        SYS(munmap, buffer, SCRATCH_SIZE);
}
