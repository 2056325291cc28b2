#include "libraceguard-lite/names/refused.h"

#include "common/scratch.h"
#include "common/sys.h"

/* The pid is there because a child's `rm` is not the fallback of the program that was refused. */
static struct {
    pid_t pid;
    enum rule rule;
    uint64_t named, offending;
} last;

void refused_note(enum rule rule, uint64_t named, uint64_t offending)
{
    last.rule = rule;
    last.named = named;
    last.offending = offending;
    __atomic_store_n(&last.pid, sys_getpid(), __ATOMIC_RELEASE);
}

bool refused_any(void)
{
    pid_t pid = __atomic_load_n(&last.pid, __ATOMIC_ACQUIRE);
    return pid && pid == sys_getpid();
}

void refused_forget(void)
{
    if (refused_any())
        __atomic_store_n(&last.pid, 0, __ATOMIC_RELAXED);
}

bool refused_link_is(struct name name, enum rule *rule)
{
    struct inode link;
    if (!refused_any() || inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &link) != 0)
        return false;
    char *text = scratch_take();
    long length = text ? SYS(readlinkat, name.dirfd, name.path, text, SCRATCH_SIZE) : 0;
    uint64_t mark = length > 0 ? inode_link_mark(&link, text, (size_t)length) : 0;
    scratch_return(text);
    *rule = last.rule;
    return mark && (mark == last.named || mark == last.offending);
}
