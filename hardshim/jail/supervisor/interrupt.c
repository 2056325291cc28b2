/* We call connect and accept on sockets that the program shares with us, and must not wait in them.
 * Neither has a flag for that. The program's other threads would see an O_NONBLOCK of ours, and
 * could clear it. So a timer interrupts the call, which then fails with EINTR.
 *
 * The system calls are made directly, since glibc before 2.34 keeps their wrappers in librt. */
#include "hardshim/jail/supervisor/supervisor.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#define REPEAT_NS 5000000 /* in case the first signal comes before the call */

static int timer;

static void do_nothing(int signal)
{
    (void)signal;
}

void interrupt_prepare(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    sigset_t signals = {0};
    sigaddset(&signals, SIGRTMIN);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0)
        die("cannot make a timer for the jail's supervisor: %m");
}

void interrupt_after(long microseconds)
{
    struct {
        long seconds, nanoseconds;
    } times[] = {{0, REPEAT_NS}, {0, microseconds * 1000}};
    syscall(SYS_timer_settime, timer, 0, times, NULL);
}
