#include "libraceguard-lite/verdict.h"

#include "common/event.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/text.h"

#include <signal.h>
#include <string.h>

/* With ".." in it, a name that starts in an allowed directory can end anywhere. */
static bool is_allowed(struct name name)
{
    char *path = scratch_take();
    bool allowed = path && path_absolute(name.dirfd, name.path, path, SCRATCH_SIZE) &&
                   !strstr(path, "/../") && strcmp(name_last(path), "..") != 0 &&
                   settings_allows(path);
    scratch_return(path);
    return allowed;
}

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
    const char *link = objection->link;
    if (is_allowed(objection->name) || (link && link[0] == '/' && settings_allows(link)))
        return false;

    char owner[12];
    struct text digits = text_in(owner, sizeof owner);
    text_add_number(&digits, objection->link_owner, 10);
    log_about(objection->name,
              &(struct event){.event = objection->rule,
                              .action = actions[mode],
                              .reason = objection->reason,
                              .extra = {{"link", link}, {"owner", link ? owner : NULL}},
                              .unlimited = mode == RACEGUARD_KILL});
    /* The first process of a pid namespace survives this, and is refused like any other. */
    if (mode == RACEGUARD_KILL)
        SYS(kill, sys_getpid(), SIGKILL);
    return mode != RACEGUARD_AUDIT;
}

void report_unguarded(struct name name, const char *reason)
{
    if (!is_allowed(name))
        log_about(name, &(struct event){.event = "unguarded", .action = "allow", .reason = reason});
}
