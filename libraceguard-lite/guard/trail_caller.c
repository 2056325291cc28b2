/* The question that access() answers is put to the kernel again, but about what the walk holds. No
 * id is changed, so threads and signal handlers are not affected.
 */
#include "libraceguard-lite/guard/trail_caller.h"

#include "common/fs/climb.h"
#include "common/fs/path.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"

#include <errno.h>
#include <unistd.h>

static bool is_denial(long answer)
{
    return answer == -EACCES || answer == -EPERM;
}

static bool is_denied(struct trail *trail, int dirfd, const char *path, int rights)
{
    long answer = SYS(faccessat, dirfd, path, rights);
    if (answer == -ENOSYS)
        trail->walk->pin_error = -ENOSYS;
    return is_denial(answer);
}

static void ask_on_the_way(struct trail *trail, const char *way, int rights)
{
    if (trail->asks_caller && is_denied(trail, trail->walk->anchor, way, rights)) {
        trail->facts.caller_lacks_call = true;
        trail->facts.caller_lacks_approved = trail->call->approved;
    }
}

void trail_ask_caller_to_search(struct trail *trail)
{
    ask_on_the_way(trail, *trail->walk->way ? trail->walk->way : ".", X_OK);
}

void trail_ask_caller_to_follow(struct trail *trail)
{
    ask_on_the_way(trail, trail->walk->way, F_OK);
}

static bool lacks_on_directory(struct trail *trail)
{
    struct climb here;
    bool lacks =
        !climb_begin(&here, trail->walk) || is_denied(trail, here.anchor, here.way.data, W_OK);
    climb_end(&here);
    return lacks;
}

static bool lacks_on_entry(struct trail *trail, int rights)
{
    const struct walk *walk = trail->walk;
    struct proc_name proc;
    if (walk->entry < 0)
        return is_denied(trail, walk->anchor, walk->way, rights);
    long answer = SYS(faccessat2, walk->entry, "", rights, AT_EMPTY_PATH);
    if (answer != -ENOSYS && answer != -EPERM)
        return is_denial(answer);
    if (path_through_proc(walk->entry, &proc))
        return is_denied(trail, AT_FDCWD, proc.text, rights);
    report_unguarded(trail->call->name, "checking a pinned file needs faccessat2 or /proc");
    return is_denied(trail, walk->anchor, walk->way, rights);
}

static bool lacks(struct trail *trail, int rights)
{
    if (trail->missing)
        return (rights & W_OK) && lacks_on_directory(trail);
    return rights && lacks_on_entry(trail, rights);
}

static bool lacks_for_acts(struct trail *trail)
{
    const struct walk *walk = trail->walk;
    unsigned acts = trail->facts.acts;
    bool is_anothers = !trail->missing && walk->inode.owner != sys_getuid();
    bool only_owner_removes =
        (walk->directory.mode & S_ISVTX) && walk->directory.owner != sys_getuid();
    if (is_anothers && ((acts & ACT_ALTERS) || ((acts & ACT_REMOVES) && only_owner_removes)))
        return true;
    if (trail->call->goal == GOAL_PARENT)
        return (acts & (ACT_CREATES | ACT_REMOVES)) && lacks_on_directory(trail);
    int rights = 0;
    if (acts & ACT_READS)
        rights |= R_OK;
    if (acts & (ACT_WRITES | ACT_CREATES))
        rights |= W_OK;
    return lacks(trail, rights);
}

void trail_ask_caller_to_act(struct trail *trail)
{
    struct facts *facts = &trail->facts;
    if (!trail->asks_caller)
        return;
    facts->caller_lacks_approved |= lacks(trail, trail->call->approved);
    facts->caller_lacks_call |= facts->link_count && lacks_for_acts(trail);
}
