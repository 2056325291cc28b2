#include "hardshim/status/arch/registers.h"

#include <asm/ldt.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define I386_CANARY_OFFSET 0x14
#define I386_CODE_SEGMENT 0x23
#define I386_SYS_CLOSE 6

int arch_canary_of_stopped(pid_t thread, struct place *place)
{
    struct user_regs_struct registers;
    struct user_desc segment;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return errno;
    if (registers.cs != I386_CODE_SEGMENT) {
        *place = (struct place){registers.fs_base + CANARY_OFFSET, sizeof(uint64_t)};
        return 0;
    }
    if (ptrace(PTRACE_GET_THREAD_AREA, thread, registers.gs >> 3, &segment) != 0)
        return errno;
    *place = (struct place){segment.base_addr + I386_CANARY_OFFSET, sizeof(uint32_t)};
    return 0;
}

void arch_resume_system_call(pid_t thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return;
    long call = (long)registers.orig_rax;
    long close_call = registers.cs == I386_CODE_SEGMENT ? I386_SYS_CLOSE : SYS_close;
    if (call < 0 || call == close_call || (long)registers.rax != -EINTR)
        return;
    registers.rax = (unsigned long long)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}
