#include "libraceguard-lite/names/refused.h"

#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <string.h>

#define NAME_SIZE 256

/* The pid is there because a child's `rm` is not the fallback of the program that was refused. */
static struct {
    pid_t pid;
    struct refusal refusal;
    char link[NAME_SIZE], target[NAME_SIZE];
} last;

static const char *keep(char room[NAME_SIZE], const char *name)
{
    if (name && strlen(name) < NAME_SIZE)
        return memcpy(room, name, strlen(name) + 1);
    return NULL;
}

void refused_note(struct refusal refusal)
{
    refusal.link = keep(last.link, refusal.link);
    refusal.target = keep(last.target, refusal.target);
    last.refusal = refusal;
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

const struct refusal *refused_at(struct name name)
{
    struct inode link;
    if (!refused_any() || inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &link) != 0)
        return NULL;
    char *text = scratch_take();
    long length = text ? SYS(readlinkat, name.dirfd, name.path, text, SCRATCH_SIZE) : 0;
    uint64_t mark = length > 0 ? inode_link_mark(&link, text, (size_t)length) : 0;
    scratch_return(text);
    bool same = mark && (mark == last.refusal.named || mark == last.refusal.offending);
    return same ? &last.refusal : NULL;
}
