#include "libraceguard-lite/verdict.h"

#include "common/event.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"

#include <signal.h>

static void log_about(struct name name, struct event *event)
{
    char *absolute = scratch_take();
    if (absolute)
        path_absolute(name.dirfd, name.path, absolute, SCRATCH_SIZE);
    event->path = absolute ? absolute : name.path;
    event_log(event);
    scratch_return(absolute);
}

bool refuse(const struct objection *objection)
{
    static const char actions[][6] = {
        [RACEGUARD_DENY] = "deny", [RACEGUARD_KILL] = "kill", [RACEGUARD_AUDIT] = "audit"};
    enum raceguard_mode mode = settings()->raceguard_mode;
    log_about(objection->name, &(struct event){.event = objection->rule,
                                               .action = actions[mode],
                                               .reason = objection->reason,
                                               .unlimited = mode == RACEGUARD_KILL});
    /* The first process of a pid namespace survives this, and is refused like any other. */
    if (mode == RACEGUARD_KILL)
        SYS(kill, sys_getpid(), SIGKILL);
    return mode != RACEGUARD_AUDIT;
}

void report_unguarded(struct name name, const char *reason)
{
    log_about(name, &(struct event){.event = "unguarded", .action = "allow", .reason = reason});
}
