/* Children that share our memory, and calls that fail, must leave everything as it was.
 * A last, ordinary child prints its verdict. */
#include "../old_libc.h"
#include "victim.h"

#include <errno.h>
#include <sched.h>
#include <spawn.h>

static uintptr_t parent_mark;

static int compare_canary(void *unused)
{
    (void)unused;
    return canary_mark() != parent_mark;
}

static pid_t by_vfork(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        execl("/bin/true", "true", (char *)NULL);
        _exit(1);
    }
    return child;
}

int main(void)
{
    static char stack[65536] __attribute__((aligned(16)));
    parent_mark = canary_mark();

    pid_t child;
    REQUIRE(status_of(by_vfork()) == 0);
    REQUIRE(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    REQUIRE(status_of(child) == 0);
    REQUIRE(status_of(clone(compare_canary, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL)) == 0);

    REQUIRE(clone(compare_canary, NULL, SIGCHLD, NULL) == -1 && errno == EINVAL);
    REQUIRE(syscall(SYS_clone, CLONE_THREAD, 0, 0, 0, 0) == -1 && errno == EINVAL);
    REQUIRE(syscall(SYS_clone3, 8, 64) == -1 && (errno == EFAULT || errno == ENOSYS));
    REQUIRE(syscall(SYS_sigaltstack, 8, NULL) == -1 && errno == EFAULT);
    REQUIRE(syscall(SYS_close, -1) == -1 && errno == EBADF);
    REQUIRE(canary_mark() == parent_mark);

    child = fork();
    if (child != 0)
        return status_of(child);
    say(STDOUT_FILENO, verdict(parent_mark));
    return 0;
}
