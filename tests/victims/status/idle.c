/* Gets into the state that its argument names, prints "ready", and waits for the end of stdin.
 * It exits 0 only if that wait was not disturbed. */
#include "common/sys/arch/arch.h"

#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike read, epoll_wait fails with EINTR after a mere stop. */
__attribute__((noreturn)) static void *idle(void *announce)
{
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    if (epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) != 0 ||
        (announce && write(STDOUT_FILENO, "ready\n", 6) != 6))
        _exit(2);
    _exit(epoll_wait(poller, &event, 1, -1) != 1);
}

static void leave_zombie(void)
{
    siginfo_t info;
    if (fork() == 0)
        _exit(0);
    waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
}

static void *outlive(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    idle("");
}

int main(int argc, char **argv)
{
    static pthread_t first, second;
    const char *state = argc > 1 ? argv[1] : "";
    if (strcmp(state, "fork") == 0)
        idle(fork() == 0 ? "" : NULL);
    if (strcmp(state, "raw-fork") == 0) {
        long result = sys_call(SYS_clone, SIGCHLD, 0, 0, 0, 0, 0);
        idle(result == 0 ? "" : NULL);
    }
    /* NOLINTNEXTLINE(*vfork,*Vfork): a child that lingers in borrowed memory is the point. */
    if (strcmp(state, "vfork") == 0 && vfork() != 0)
        return 0;
    if (strcmp(state, "zombie") == 0)
        leave_zombie();
    if (strcmp(state, "no-robust-list") == 0)
        syscall(SYS_set_robust_list, NULL, 3 * sizeof(void *));
    if (strcmp(state, "first-thread-gone") == 0) {
        first = pthread_self();
        pthread_create(&second, NULL, outlive, &first);
        pthread_exit(NULL);
    }
    idle("");
}
