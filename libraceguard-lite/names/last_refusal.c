#include "libraceguard-lite/names/last_refusal.h"

#include "common/sys/scratch.h"
#include "common/sys/sys.h"

static struct refusal last;

/* A child's `rm` is not the fallback of the program that was refused. */
static pid_t refused_pid;

void last_refusal_remember(struct refusal refusal)
{
    last = refusal;
    __atomic_store_n(&refused_pid, sys_getpid(), __ATOMIC_RELEASE);
}

bool last_refusal_exists(void)
{
    pid_t pid = __atomic_load_n(&refused_pid, __ATOMIC_ACQUIRE);
    return pid && pid == sys_getpid();
}

void last_refusal_forget(void)
{
    if (last_refusal_exists())
        __atomic_store_n(&refused_pid, 0, __ATOMIC_RELAXED);
}

const struct refusal *last_refusal_at(struct name name)
{
    struct inode link;
    if (inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &link) != 0)
        return NULL;
    char *text = scratch_take();
    long length = text ? SYS(readlinkat, name.dirfd, name.path, text, SCRATCH_SIZE) : 0;
    uint64_t id = length > 0 ? inode_link_id(&link, text, (size_t)length) : 0;
    scratch_return(text);
    return id && (id == last.named || id == last.offending) ? &last : NULL;
}
