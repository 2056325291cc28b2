/* The canary lies in the thread control block, whose address is in a segment register.
 *
 * Stopping a thread to read that can disturb its system call, so it is the last resort. glibc tells
 * the kernel where each thread's list of robust mutexes is, and the list lies in the block too.
 *
 * A stop leaves the thread as it was: a signal that we intercept is passed on, a stopped process
 * stays stopped, and a system call that we interrupt starts again, unless it is close().
 */
#include "hardshim/status/arch/canary.h"

#include <asm/ldt.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANARY_OFFSET 0x28
#define I386_CANARY_OFFSET 0x14
#define I386_CODE_SEGMENT 0x23
#define I386_SYS_CLOSE 6
#define ERESTARTNOHAND 514 /* internal to the kernel, so no header has it */

#define BLOCK_ALIGNMENT 64
#define BLOCK_SEARCH 2048
#define STOP_TIMEOUT_MS 2000

/* A thread control block holds its own address in its first and third words. */
static bool read_near_robust_list(pid_t thread, uint64_t *canary)
{
    uintptr_t list = 0, words[3];
    size_t size;
    if (syscall(SYS_get_robust_list, thread, &list, &size) != 0)
        return false;
    for (uintptr_t block = list - list % BLOCK_ALIGNMENT;
         list - block < BLOCK_SEARCH && proc_read_memory(thread, block, words, sizeof words);
         block -= BLOCK_ALIGNMENT)
        if (words[0] == block && words[2] == block)
            return proc_read_memory(thread, block + CANARY_OFFSET, canary, sizeof *canary);
    return false;
}

/* A thread in uninterruptible sleep may never stop. It is let go when this command exits. */
static bool stop(pid_t thread, int *status)
{
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0)
        return false;
    pid_t changed = 0;
    for (int ms = 0; ms < STOP_TIMEOUT_MS && !(changed = waitpid(thread, status, __WALL | WNOHANG));
         ms++)
        usleep(1000);
    errno = changed ? ESRCH : ETIMEDOUT;
    return changed > 0 && WIFSTOPPED(*status);
}

/* Makes a call that our stop alone ended with EINTR, such as epoll_wait, start again. The kernel
 * turns ERESTARTNOHAND back into EINTR if a handler is about to run. An interrupted close has
 * closed its descriptor, and must not be repeated. */
static void resume_system_call(pid_t thread, struct user_regs_struct registers)
{
    long call = (long)registers.orig_rax;
    long close_call = registers.cs == I386_CODE_SEGMENT ? I386_SYS_CLOSE : SYS_close;
    if (call < 0 || call == close_call || (long)registers.rax != -EINTR)
        return;
    registers.rax = (unsigned long long)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}

static bool read_while_stopped(pid_t thread, bool has_no_signal, uint64_t *canary)
{
    struct user_regs_struct registers;
    struct user_desc segment;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return false;
    if (has_no_signal)
        resume_system_call(thread, registers);
    if (registers.cs != I386_CODE_SEGMENT)
        return proc_read_memory(thread, registers.fs_base + CANARY_OFFSET, canary, sizeof *canary);
    *canary = 0;
    return ptrace(PTRACE_GET_THREAD_AREA, thread, registers.gs >> 3, &segment) == 0 &&
           proc_read_memory(thread, segment.base_addr + I386_CANARY_OFFSET, canary,
                            sizeof(uint32_t));
}

bool read_canary(pid_t thread, uint64_t *canary)
{
    int status;
    if (read_near_robust_list(thread, canary))
        return true;
    if (!stop(thread, &status))
        return false;
    bool is_event_stop = status >> 16 == PTRACE_EVENT_STOP;
    bool is_read = read_while_stopped(thread, is_event_stop && WSTOPSIG(status) == SIGTRAP, canary);
    /* A signal that the stop intercepted must still arrive. */
    ptrace(PTRACE_DETACH, thread, NULL, (long)(is_event_stop ? 0 : WSTOPSIG(status)));
    return is_read;
}
