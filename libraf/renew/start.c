/* Start-up, and our place among the atfork handlers.
 *
 * Ours are registered before any other. They are then the last to run before a fork and the first
 * after it, so no other handler can start a thread or fork again with the old canary.
 */
#include "common/preload/start.h"
#include "common/config/library.h"
#include "common/preload/real.h"
#include "libraf/renew/renew.h"

#include <errno.h>

const enum library this_library = LIBRARY_RAF;

/* What pthread_atfork calls. */
WRAPPER int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                              void *owner);
DECLARE_REAL(__register_atfork);

static atomic_bool claimed, finished;
static __thread volatile bool starting;

static void start(void)
{
    int saved = errno;
    renew_start();
    /* With no owner the handlers outlive our destructors, and serve forks made during exit. */
    if (REAL(__register_atfork)(renew_before_fork, renew_in_parent, renew_in_child, NULL) != 0)
        report_canary_kept("the atfork handlers could not be registered");
    errno = saved;
}

void start_once(void)
{
    if (finished || starting)
        return;
    starting = true;
    if (!atomic_exchange(&claimed, true)) {
        start();
        finished = true;
    }
    /* Only a thread that an earlier constructor started can find another one at work. */
    while (!finished)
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
