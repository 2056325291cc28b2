/* Calls syscall() with too few arguments to use the stack, and prints how many of the calls changed
 * the word where a seventh would be. Each call fails, or does nothing. */
#include "../old_libc.h"
#include "victim.h"

#include <linux/seccomp.h>

long change_by_syscall(long number, long a, long b, long c);
__asm__(".pushsection .text\n"
        "change_by_syscall:\n"
        "   xor %r8d, %r8d\n"
        "   xor %r9d, %r9d\n"
        "   xor %eax, %eax\n"
        "   push $12345\n"
        "   call syscall@PLT\n"
        "   pop %rax\n"
        "   sub $12345, %rax\n"
        "   ret\n"
        ".popsection\n");

int main(void)
{
    const long numbers[] = {SYS_getpid, SYS_munmap, SYS_mmap, SYS_sigaltstack, SYS_clone3};
    int changed = change_by_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 1) != 0;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        changed += change_by_syscall(numbers[i], 0, 0, 0) != 0;
    printf("%d\n", changed);
    return 0;
}
