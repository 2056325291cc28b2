/* Facts about what the real ids of a set-id program, its caller, may do.
 *
 * Why it is safe: the question that access() answers is put to the kernel again, but about what the
 * walk holds. No id is changed, so threads and signal handlers are not affected.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"

#include <unistd.h>

static bool is_denial(long answer)
{
    return answer == -EACCES || answer == -EPERM;
}

static bool is_denied(struct walker *walker, int dirfd, const char *path, int rights)
{
    long answer = SYS(faccessat, dirfd, path, rights);
    if (answer == -ENOSYS)
        walker->walk->pin_error = -ENOSYS;
    return is_denial(answer);
}

static void check_component(struct walker *walker, const char *relative, int rights)
{
    if (walker->checks_real_ids && is_denied(walker, walker->walk->base, relative, rights)) {
        walker->facts.caller_lacks_call = true;
        walker->facts.caller_lacks_approved = walker->call->approved;
    }
}

void caller_must_search(struct walker *walker)
{
    check_component(walker, *walker->walk->relative ? walker->walk->relative : ".", X_OK);
}

void caller_must_follow(struct walker *walker)
{
    check_component(walker, walker->walk->relative, F_OK);
}

static bool lacks_on_directory(struct walker *walker)
{
    struct climb here;
    bool lacks =
        !climb_begin(&here, walker->walk) || is_denied(walker, here.base, here.relative.data, W_OK);
    climb_end(&here);
    return lacks;
}

static bool lacks_on_entry(struct walker *walker, int rights)
{
    const struct walk *walk = walker->walk;
    struct proc_name proc;
    if (walk->entry < 0)
        return is_denied(walker, walk->base, walk->relative, rights);
    long answer = SYS(faccessat2, walk->entry, "", rights, AT_EMPTY_PATH);
    if (answer != -ENOSYS && answer != -EPERM)
        return is_denial(answer);
    if (path_through_proc(walk->entry, &proc))
        return is_denied(walker, AT_FDCWD, proc.text, rights);
    report_unguarded(walker->call->name, "checking a pinned file needs faccessat2 or /proc");
    return is_denied(walker, walk->base, walk->relative, rights);
}

static bool lacks(struct walker *walker, int rights)
{
    if (walker->missing)
        return (rights & W_OK) && lacks_on_directory(walker);
    return rights && lacks_on_entry(walker, rights);
}

static bool lacks_for_acts(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    unsigned acts = walker->facts.acts;
    bool is_anothers = !walker->missing && walk->inode.owner != sys_getuid();
    bool only_owner_removes =
        (walk->directory.mode & S_ISVTX) && walk->directory.owner != sys_getuid();
    if (is_anothers && ((acts & ACT_CHANGES_INODE) || ((acts & ACT_REMOVES) && only_owner_removes)))
        return true;
    if (walker->call->goal == GOAL_PARENT)
        return (acts & (ACT_CREATES | ACT_REMOVES)) && lacks_on_directory(walker);
    int rights = 0;
    if (acts & ACT_READS)
        rights |= R_OK;
    if (acts & (ACT_WRITES | ACT_CREATES))
        rights |= W_OK;
    return lacks(walker, rights);
}

void caller_must_act(struct walker *walker)
{
    struct facts *facts = &walker->facts;
    if (!walker->checks_real_ids)
        return;
    facts->caller_lacks_approved |= lacks(walker, walker->call->approved);
    facts->caller_lacks_call |= facts->link_count && lacks_for_acts(walker);
}
