/* Turns a verdict into an event. Only the mode and raceguard.allow can let a refused call go on. */
#include "libraceguard-lite/guard/report.h"

#include "common/config/config.h"
#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <signal.h>
#include <string.h>

/* With ".." in it, a name that starts in an allowed directory can end anywhere. */
bool name_is_allowed(struct name name)
{
    char *path = settings()->exemptions ? scratch_take() : NULL;
    bool allowed = path && path_absolute(name.dirfd, name.path, path, SCRATCH_SIZE) &&
                   !strstr(path, "/../") && strcmp(name_last(path), "..") != 0 &&
                   settings_allows(path);
    scratch_return(path);
    return allowed;
}

static uint64_t add_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

/* What an exception would have to name: the link and its target, or in an audit the path. Where a
 * handle's link is not known, one event stands for each directory. */
static uint64_t subject_of(struct verdict verdict, const char *path)
{
    const struct link *link = verdict.link;
    if (link && link->name)
        return add_text(add_text(verdict.rule, link->name), link->target_name);
    if (settings_mode_of(verdict.rule) != RACEGUARD_AUDIT)
        return 0;
    if (link && link->where != LINK_ON_THE_PATH)
        return hash_bytes(verdict.rule, path, (size_t)(name_last(path) - path));
    return add_text(verdict.rule, path);
}

static void log_about(struct name name, struct verdict verdict, struct event *event)
{
    char *absolute = scratch_take();
    if (absolute)
        path_absolute(name.dirfd, name.path, absolute, SCRATCH_SIZE);
    event->path = absolute ? absolute : name.path;
    if (verdict.reason)
        event->subject = subject_of(verdict, event->path);
    event_log(event);
    scratch_return(absolute);
}

static void explain(struct text *reason, struct verdict verdict)
{
    text_add(reason, verdict.reason);
    if (!verdict.link)
        return;
    if (verdict.link->where == LINK_BEHIND_DESCRIPTOR)
        text_add(reason, "; the descriptor was opened through a link");
    if (verdict.link->where == LINK_BEHIND_WORKING_DIRECTORY)
        text_add(reason, "; the working directory was entered through a link, so to work here, "
                         "leave it and come back by its real name: d=$(pwd -P); cd /; cd \"$d\"");
    if (verdict.link->where == LINK_BEHIND_RESOLVED_NAME)
        text_add(reason, "; the program got this name by resolving the link");
    if (verdict.rule != RULE_APPEARED && verdict.rule != RULE_SQUATTER &&
        verdict.rule != RULE_SQUATTER_READ)
        text_add(reason, "; if the link is meant, name it and its target in raceguard.link");
}

bool report_refusal(struct name name, struct verdict verdict, uid_t owner)
{
    static const char actions[][6] = {
        [RACEGUARD_DENY] = "deny", [RACEGUARD_KILL] = "kill", [RACEGUARD_AUDIT] = "audit"};
    enum raceguard_mode mode = settings_mode_of(verdict.rule);
    if (mode == RACEGUARD_OFF || name_is_allowed(name))
        return false;

    char reason_buffer[320], digits_buffer[12];
    struct text reason = text_in(reason_buffer, sizeof reason_buffer);
    struct text digits = text_in(digits_buffer, sizeof digits_buffer);
    explain(&reason, verdict);
    text_add_number(&digits, owner, 10);
    const struct link *link = verdict.link;
    log_about(name, verdict,
              &(struct event){.event = config_rule_name(verdict.rule),
                              .action = actions[mode],
                              .reason = reason.data,
                              .extra = {{"link", link ? link->name : NULL},
                                        {"owner", owner != UNKNOWN_UID ? digits.data : NULL},
                                        {"target", link ? link->target_name : NULL}},
                              .unlimited = mode == RACEGUARD_KILL});
    /* The first process of a pid namespace survives this, and is refused like any other. */
    if (mode == RACEGUARD_KILL)
        SYS(kill, sys_getpid(), SIGKILL);
    return mode != RACEGUARD_AUDIT;
}

void report_unguarded(struct name name, const char *reason)
{
    if (!name_is_allowed(name))
        log_about(name, (struct verdict){0},
                  &(struct event){.event = "unguarded", .action = "allow", .reason = reason});
}
