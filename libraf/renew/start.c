/* Start-up, and our place among the atfork handlers.
 *
 * Ours are registered before any other. They are then the last to run before a fork and the first
 * after it, so no other handler can start a thread or fork again with the old canary.
 */
#include "libraf/renew/start.h"

#include "common/config/library.h"
#include "common/preload/real.h"
#include "common/preload/start.h"
#include "libraf/renew/renew.h"

#include <errno.h>
#include <stddef.h>

const enum library this_library = LIBRARY_RAF;

/* What pthread_atfork calls. */
WRAPPER int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                              void *owner);
DECLARE_REAL(__register_atfork);

static bool claimed, finished;
static __thread volatile bool starting;

static void start(void)
{
    int saved = errno;
    renew_start();
    /* With no owner the handlers outlive our destructors, and serve forks made during exit. */
    if (REAL(__register_atfork)(renew_before_fork, renew_in_parent, renew_in_child, NULL) != 0)
        renew_report_kept("the atfork handlers could not be registered");
    errno = saved;
}

void start_once(void)
{
    if (__atomic_load_n(&finished, __ATOMIC_ACQUIRE) || starting)
        return;
    starting = true;
    if (!__atomic_exchange_n(&claimed, true, __ATOMIC_ACQUIRE)) {
        start();
        __atomic_store_n(&finished, true, __ATOMIC_RELEASE);
    }
    /* Only a thread that an earlier constructor started can find another one at work. */
    while (!__atomic_load_n(&finished, __ATOMIC_ACQUIRE))
        continue;
    starting = false;
}

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *owner)
{
    start_once();
    return REAL(__register_atfork)(prepare, parent, child, owner);
}

__attribute__((constructor)) static void construct(void)
{
    library_start();
    start_once();
}
