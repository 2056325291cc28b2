/* Rule `swap`: in a set-id program, when a name that access() approved is opened, every right that
 * was both approved and requested must hold for the real ids on the object opened.
 *
 * The question that access() answered is put to the kernel again, but about descriptors: each
 * directory on the way and the pinned object. No id is changed, so threads and signal handlers are
 * not affected, and the open itself uses the effective ids: the rule can only remove rights.
 * It does nothing when the real uid is root.
 */
#include "libraceguard-lite/rules/swap.h"

#include "common/library.h"
#include "common/path.h"
#include "common/sys.h"
#include "libraceguard-lite/approvals.h"
#include "libraceguard-lite/verdict.h"

#include <errno.h>
#include <unistd.h>

void swap_approve(struct name name, int mode)
{
    if ((mode & (R_OK | W_OK)) && process_is_set_id() && sys_getuid() != 0)
        approvals_add(name, mode & (R_OK | W_OK));
}

int swap_rights(struct name name, int flags)
{
    if (!approvals_exist() || (flags & O_PATH) || sys_getuid() == 0)
        return 0;
    int access = flags & O_ACCMODE;
    int requested =
        (access == O_WRONLY ? 0 : R_OK) | (access != O_RDONLY || (flags & O_TRUNC) ? W_OK : 0);
    return approvals_of(name) & requested;
}

static int verdict(long answer, struct name name, int *rights)
{
    if (answer != -EACCES && answer != -EPERM)
        return (int)answer;
    *rights = 0;
    return refuse(&(struct objection){
               .rule = "swap",
               .name = name,
               .reason = "the caller may not open what the name leads to since access()"})
               ? -EACCES
               : 0;
}

int swap_judge_directory(struct name name, int *rights, const struct walk *walk)
{
    return verdict(SYS(faccessat, walk->dir, ".", X_OK), name, rights);
}

static long real_ids_may(const struct walk *walk, int rights, struct name name)
{
    struct proc_name proc;
    long answer = SYS(faccessat2, walk->entry, "", rights, AT_EMPTY_PATH);
    if (answer != -ENOSYS && answer != -EPERM)
        return answer;
    if (path_through_proc(walk->entry, &proc))
        return SYS(faccessat, AT_FDCWD, proc.text, rights);
    report_unguarded(name, "checking a pinned file needs faccessat2 or /proc");
    return SYS(faccessat, walk->dir, walk->name, rights);
}

int swap_judge_entry(struct name name, int *rights, const struct walk *walk)
{
    long answer = 0;
    if (walk->entry < 0 && (*rights & W_OK))
        answer = SYS(faccessat, walk->dir, ".", W_OK);
    if (walk->magic)
        answer = SYS(faccessat, walk->dir, walk->name, F_OK);
    if (answer == 0 && walk->entry >= 0 && !walk->remaining)
        answer = real_ids_may(walk, *rights, name);
    return verdict(answer, name, rights);
}
