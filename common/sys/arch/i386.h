/* The system-call instruction on i386, and the calls that replaced its first, narrow ones. */
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#define SYS_AUDIT_ARCH AUDIT_ARCH_I386

/* Each name stands for the call that does what it does on a 64-bit processor. */
#undef SYS_getuid
#undef SYS_geteuid
#undef SYS_getgid
#undef SYS_getegid
#undef SYS_fcntl
#undef SYS_mmap
#define SYS_getuid SYS_getuid32
#define SYS_geteuid SYS_geteuid32
#define SYS_getgid SYS_getgid32
#define SYS_getegid SYS_getegid32
#define SYS_fcntl SYS_fcntl64
#define SYS_mmap SYS_mmap2 /* counts its offset in units of 4096 bytes */
#define SYS_newfstatat SYS_fstatat64

#define SYS_SAVE(reg) "push " reg "; .cfi_adjust_cfa_offset 4; .cfi_rel_offset " reg ", 0\n"
#define SYS_RESTORE(reg) "pop " reg "; .cfi_adjust_cfa_offset -4; .cfi_restore " reg "\n"

/* The sixth argument goes in the frame pointer, and a thread may be cancelled inside the call, so
 * this needs unwind information of its own. The vDSO's faster entry is found through the TLS, which
 * a child of clone may lack. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
__attribute__((naked, unused, no_stack_protector)) static long
sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    /* clang-format off */
    __asm__(SYS_SAVE("%ebp") SYS_SAVE("%edi") SYS_SAVE("%esi") SYS_SAVE("%ebx")
            "mov 20(%esp), %eax\n"
            "mov 24(%esp), %ebx\n"
            "mov 28(%esp), %ecx\n"
            "mov 32(%esp), %edx\n"
            "mov 36(%esp), %esi\n"
            "mov 40(%esp), %edi\n"
            "mov 44(%esp), %ebp\n"
            "int $0x80\n"
            SYS_RESTORE("%ebx") SYS_RESTORE("%esi") SYS_RESTORE("%edi") SYS_RESTORE("%ebp")
            "ret");
    /* clang-format on */
}
#pragma GCC diagnostic pop
