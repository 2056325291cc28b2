#include "libraceguard-lite/names/last_refusal.h"

#include "common/sys/sys.h"

static struct refusal last;

/* A child's `rm` is not the fallback of the program that was refused. */
static pid_t refused_pid;

void last_refusal_remember(struct refusal refusal)
{
    last = refusal;
    __atomic_store_n(&refused_pid, sys_getpid(), __ATOMIC_RELEASE);
}

const struct refusal *last_refusal(void)
{
    pid_t pid = __atomic_load_n(&refused_pid, __ATOMIC_ACQUIRE);
    return pid && pid == sys_getpid() ? &last : NULL;
}

void last_refusal_add_destination(struct name name)
{
    struct inode file;
    if (inode_at(name.dirfd, name.path, 0, &file) == 0 && S_ISREG(file.mode))
        last.destination = inode_identity(&file);
}

void last_refusal_forget(void)
{
    if (last_refusal())
        __atomic_store_n(&refused_pid, 0, __ATOMIC_RELAXED);
}
