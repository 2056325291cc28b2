#include "hardshim/status/arch/registers.h"

#include <asm/ldt.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define X86_64_CODE_SEGMENT 0x33

int arch_canary_of_stopped(pid_t thread, struct place *place)
{
    struct user_regs_struct registers;
    struct user_desc segment;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return errno;
    if (registers.xcs == X86_64_CODE_SEGMENT)
        return ENOTSUP;
    if (ptrace(PTRACE_GET_THREAD_AREA, thread, registers.xgs >> 3, &segment) != 0)
        return errno;
    *place = (struct place){segment.base_addr + CANARY_OFFSET, sizeof(uint32_t)};
    return 0;
}

void arch_resume_system_call(pid_t thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0 ||
        registers.xcs == X86_64_CODE_SEGMENT)
        return;
    if (registers.orig_eax < 0 || registers.orig_eax == SYS_close || registers.eax != -EINTR)
        return;
    registers.eax = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}
