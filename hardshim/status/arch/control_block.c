/* Stopping a thread can disturb its system call, so that is the last resort. glibc tells the kernel
 * where each thread's list of robust mutexes is, and the list lies in the thread's control block.
 */
#include "hardshim/status/arch/registers.h"
#include "hardshim/status/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_ALIGNMENT (8 * sizeof(uintptr_t))
#define BLOCK_SEARCH 2048
#define STOP_TRIES 2000
#define STOP_PAUSE_MICROSECONDS 1000

/* A thread control block holds its own address in its first and third words. */
static bool locate_near(pid_t thread, uintptr_t robust_list, struct place *place)
{
    uintptr_t words[3], block = robust_list - robust_list % BLOCK_ALIGNMENT;
    for (; robust_list - block < BLOCK_SEARCH; block -= BLOCK_ALIGNMENT) {
        if (!read_memory(thread, block, words, sizeof words))
            return false;
        if (words[0] == block && words[2] == block) {
            *place = (struct place){block + CANARY_OFFSET, sizeof(uintptr_t)};
            return true;
        }
    }
    return false;
}

static bool locate_quietly(pid_t thread, struct place *place)
{
    uintptr_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, thread, &list, &size) == 0 && list &&
           locate_near(thread, list, place);
}

/* A thread in uninterruptible sleep may never stop. It is let go when this command exits. */
static int wait_for_stop(pid_t thread, int *status)
{
    for (int tries = 0; tries < STOP_TRIES; tries++) {
        pid_t result = waitpid(thread, status, __WALL | WNOHANG);
        if (result > 0 && WIFSTOPPED(*status))
            return 0;
        if (result != 0)
            return ESRCH;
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

/* A 32-bit tracer can neither address a 64-bit thread's memory nor resume its system call. */
static bool is_wider_than_us(pid_t thread)
{
    if (sizeof(uintptr_t) == sizeof(uint64_t))
        return false;
    char path[32];
    unsigned char identity[EI_NIDENT] = {0};
    snprintf(path, sizeof path, "/proc/%d/exe", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool wider = read(fd, identity, sizeof identity) > 0 && identity[EI_CLASS] == ELFCLASS64;
    close(fd);
    return wider;
}

int arch_locate_canary(pid_t thread, struct place *place)
{
    if (is_wider_than_us(thread))
        return ENOTSUP;
    if (locate_quietly(thread, place))
        return 0;
    return locate_by_stopping(thread, place);
}
