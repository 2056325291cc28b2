/* confined_bind.h says what this does, and why it is safe. */
#include "libraceguard-lite/guard/confined_bind.h"

#include "common/preload/real.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

/* A thread, because a child process would be seen by wait, and could be the first of a new pid
 * namespace, which ends with it. */
#define THREAD                                                                                     \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_UNTRACED | CLONE_CHILD_CLEARTID)

DECLARE_REAL(clone);

struct job {
    int ruleset, socket;
    const struct sockaddr *address;
    socklen_t length;
    int result;
    volatile pid_t running; /* the kernel clears it */
};

/* It shares the caller's thread-local storage, so it makes system calls and nothing else. */
static int run_job(void *argument)
{
    struct job *job = argument;
    if (SYS(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0 && SYS(landlock_restrict_self, job->ruleset) == 0)
        job->result = (int)SYS(bind, job->socket, job->address, job->length);
    return 0;
}

/* Until the thread is quite gone, the program's unshare or setns would fail. */
static void wait_for(struct job *job, pid_t thread)
{
    const struct timespec moment = {.tv_nsec = 1000};
    while (job->running)
        SYS(futex, &job->running, FUTEX_WAIT, 1);
    for (pid_t process = sys_getpid(); SYS(tgkill, process, thread, 0) == 0;)
        SYS(futex, &job->running, FUTEX_WAIT, 0, &moment);
}

/* The thread inherits a full signal mask, so no handler runs on its small stack. */
static int run_in_thread(struct job *job, char *stack)
{
    uint64_t all = UINT64_MAX, mask = 0;
    int saved = errno;
    SYS(rt_sigprocmask, SIG_BLOCK, &all, &mask, KERNEL_SIGSET_SIZE);
    pid_t thread =
        REAL(clone)(run_job, stack + SCRATCH_SIZE, THREAD, job, NULL, NULL, &job->running);
    int error = thread < 0 ? -errno : 0;
    errno = saved;
    if (thread > 0)
        wait_for(job, thread);
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    return error;
}

static int confine(struct job *job, int directory)
{
    const uint64_t access = LANDLOCK_ACCESS_FS_MAKE_SOCK;
    job->ruleset = (int)SYS(landlock_create_ruleset, &access, sizeof access);
    if (job->ruleset < 0)
        return job->ruleset;
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = directory};
    int error = (int)SYS(landlock_add_rule, job->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule);
    char *stack = scratch_take();
    if (!error)
        error = stack ? run_in_thread(job, stack) : -ENOMEM;
    scratch_return(stack);
    sys_close(job->ruleset);
    return error;
}

int confined_bind(int directory, int socket, const struct sockaddr *address, socklen_t length)
{
    struct job job = {
        .socket = socket, .address = address, .length = length, .result = -ENOSYS, .running = 1};
    int error = confine(&job, directory);
    /* The caller of a set-id program must not be able to turn this off with a resource limit. */
    bool is_shortage = error == -EMFILE || error == -ENOMEM || error == -EAGAIN;
    if (is_shortage && process_is_set_id())
        return error;
    return job.result;
}
