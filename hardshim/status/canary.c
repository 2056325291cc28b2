/* Stopping a thread can disturb its system call, so that is the last resort. glibc tells the kernel
 * where each thread's list of robust mutexes is, and the list lies in the thread's control block.
 */
#include "hardshim/status/canary.h"

#include "hardshim/status/arch/arch.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_TRIES 2000
#define STOP_PAUSE_MICROSECONDS 1000

bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)address, size};
    return process_vm_readv(thread, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool locate_quietly(pid_t thread, struct place *place)
{
    uintptr_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, thread, &list, &size) == 0 && list &&
           arch_canary_near(thread, list, place);
}

/* A thread in uninterruptible sleep may never stop. It is let go when this command exits. */
static int wait_for_stop(pid_t thread, int *status)
{
    for (int tries = 0; tries < STOP_TRIES; tries++) {
        pid_t result = waitpid(thread, status, __WALL | WNOHANG);
        if (result != 0)
            return result > 0 && WIFSTOPPED(*status) ? 0 : ESRCH;
        usleep(STOP_PAUSE_MICROSECONDS);
    }
    return ETIMEDOUT;
}

static int locate_by_stopping(pid_t thread, struct place *place)
{
    int status;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0)
        return errno;
    int error = wait_for_stop(thread, &status);
    if (error)
        return error;
    error = arch_canary_of_stopped(thread, place);
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    if (is_event && WSTOPSIG(status) == SIGTRAP)
        arch_resume_system_call(thread);
    /* A signal that the stop intercepted must still arrive. */
    ptrace(PTRACE_DETACH, thread, NULL, (long)(is_event ? 0 : WSTOPSIG(status)));
    return error;
}

int canary_read(pid_t thread, uint64_t *canary)
{
    struct place place = {0};
    int error = locate_quietly(thread, &place) ? 0 : locate_by_stopping(thread, &place);
    *canary = 0;
    if (error)
        return error;
    return read_memory(thread, place.address, canary, place.size) ? 0 : errno;
}
