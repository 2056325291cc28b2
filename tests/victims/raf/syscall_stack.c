/* syscall_stack read-only|vfork [control]
 *
 * Calls syscall() in a way that crashes unless that treats the stack as libc's own does. The
 * control calls it through a function that does not.
 */
#include "../old_libc.h"
#include "victim.h"

#include <linux/seccomp.h>

#define PAGE 4096UL
#define STACK_SIZE (16 * PAGE)

typedef long syscall_function(long number, ...);

/* Passes four arguments, with the stack pointer at `top`. */
long call_on_stack(long number, long a, long b, long c, char *top, syscall_function *function);

/* The child erases the dead stack below the call's return address, and exits. */
pid_t vfork_and_erase(syscall_function *function);

/* It stores the word where a seventh argument would be back in its place, and keeps a frame. */
syscall_function careless_syscall;

__asm__(".pushsection .text\n"
        "call_on_stack:\n"
        "   push %rbx\n"
        "   mov %rsp, %rbx\n"
        "   mov %r8, %rsp\n"
        "   mov %r9, %r11\n"
        "   xor %r8d, %r8d\n"
        "   xor %r9d, %r9d\n"
        "   xor %eax, %eax\n"
        "   call *%r11\n"
        "   mov %rbx, %rsp\n"
        "   pop %rbx\n"
        "   ret\n"
        "vfork_and_erase:\n"
        "   push %rbx\n"
        "   mov %rdi, %r11\n"
        "   mov $58, %edi\n" /* SYS_vfork */
        "   xor %eax, %eax\n"
        "   call *%r11\n"
        "   test %rax, %rax\n"
        "   jnz 1f\n"
        "   lea -264(%rsp), %rdi\n"
        "   mov $32, %ecx\n"
        "   rep stosq\n"
        "   mov $60, %eax\n" /* SYS_exit */
        "   xor %edi, %edi\n"
        "   syscall\n"
        "1: pop %rbx\n"
        "   ret\n"
        "careless_syscall:\n"
        "   push 8(%rsp)\n"
        "   call syscall@PLT\n"
        "   pop 8(%rsp)\n"
        "   ret\n"
        ".popsection\n");

/* The caller's frame is a read-only page. Each call fails, or does nothing. */
static void call_below_read_only_page(syscall_function *function)
{
    static char stack[STACK_SIZE + PAGE] __attribute__((aligned(PAGE)));
    char *top = stack + STACK_SIZE;
    REQUIRE(mprotect(top, PAGE, PROT_READ) == 0);
    const long numbers[] = {SYS_getpid, SYS_munmap, SYS_mmap, SYS_sigaltstack, SYS_clone3};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        call_on_stack(numbers[i], 0, 0, 0, top, function);
    call_on_stack(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 1, top, function);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2);
    syscall_function *function = argc > 2 ? careless_syscall : syscall;
    if (strcmp(argv[1], "vfork") == 0)
        return status_of(vfork_and_erase(function));
    call_below_read_only_page(function);
    return 0;
}
