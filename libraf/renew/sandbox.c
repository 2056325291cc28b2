#include "libraf/renew/sandbox.h"

#include "common/config/settings.h"
#include "common/log/event.h"
#include "common/sys/sys.h"
#include "libraf/arch/arch.h"

#include <signal.h>

#define UNLOCK_ERROR "the program's seccomp filter forbids making the canary writable"

static bool announced;

/* The calls that a scan cannot do without. Descriptors and addresses are not known yet. */
bool sandbox_forbids_scan(enum scope scope)
{
    static const struct {
        enum scope from;
        long number, arguments[6];
    } calls[] = {
        {SCOPE_LISTED_STACKS, SYS_rt_sigprocmask, {SIG_BLOCK, 1, 1, KERNEL_SIGSET_SIZE}},
        {SCOPE_LISTED_STACKS, SYS_madvise, {1, 1, MADV_POPULATE_READ}},
        {SCOPE_ALL_MEMORY, SYS_openat, {AT_FDCWD, 1, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC}},
        {SCOPE_ALL_MEMORY, SYS_fstatfs, {3, 1}},
        {SCOPE_ALL_MEMORY, SYS_read, {3, 1, 1}},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (scope >= calls[i].from && sandbox_forbids_call(calls[i].number, calls[i].arguments))
            return true;
    return false;
}

/* The filter is held for a moment, to ask what it forbids. It may forbid logging that later. */
void sandbox_will_hold(struct sandbox_filter *filter)
{
    if (announced || settings()->raf_scan == RAF_SCAN_OFF)
        return;
    enum scope scope = coroutines_scope_so_far();
    sandbox_hold(filter);
    bool locked = canary_unlock_is_forbidden(), cannot_scan = sandbox_forbids_scan(scope);
    sandbox_withdraw(filter);
    if (!locked && !cannot_scan)
        return;
    event_log(&(struct event){.event = "sandboxed",
                              .action = "keep",
                              .reason = locked ? UNLOCK_ERROR : SANDBOX_ERROR,
                              .unlimited = true});
    announced = true;
}

bool sandbox_announced(void)
{
    return announced && (canary_unlock_is_forbidden() || sandbox_forbids_scan(SCOPE_ALL_MEMORY));
}
