/* Wrappers for functions that take a variable number of arguments, which C cannot pass on.
 *
 *     __asm__("trampoline NAME, BEFORE");
 *
 * exports NAME. That calls BEFORE with its first four arguments, and then jumps to the function
 * which BEFORE returns. So it leaves no frame of its own, and never writes to its caller's.
 */
#pragma once

__asm__(".macro trampoline name, before\n"
        ".pushsection .text\n"
        ".balign 4\n"
        ".globl \\name\n"
        ".type \\name, %function\n"
        "\\name:\n"
        "   .cfi_startproc\n"
#if defined(__x86_64__)
        "   endbr64\n"
        "   .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "   pushq %\\saved\n"
        "   .cfi_adjust_cfa_offset 8\n"
        "   .endr\n"
        "   call \\before\n"
        "   movq %rax, %r11\n"
        "   .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "   popq %\\saved\n"
        "   .cfi_adjust_cfa_offset -8\n"
        "   .endr\n"
        "   jmp *%r11\n"
#elif defined(__i386__)
        "   endbr32\n"
        "   subl $12, %esp\n"
        "   .cfi_adjust_cfa_offset 12\n"
        "   .rept 4\n"
        "   pushl 28(%esp)\n"
        "   .cfi_adjust_cfa_offset 4\n"
        "   .endr\n"
        "   call \\before\n"
        "   addl $28, %esp\n"
        "   .cfi_adjust_cfa_offset -28\n"
        "   jmp *%eax\n"
#elif defined(__aarch64__)
        "   hint 34\n" /* bti c */
        "   stp x29, x30, [sp, #-80]!\n"
        "   .cfi_adjust_cfa_offset 80\n"
        "   .cfi_rel_offset x29, 0\n"
        "   .cfi_rel_offset x30, 8\n"
        "   mov x29, sp\n"
        "   stp x0, x1, [sp, #16]\n"
        "   stp x2, x3, [sp, #32]\n"
        "   stp x4, x5, [sp, #48]\n"
        "   stp x6, x7, [sp, #64]\n"
        "   bl \\before\n"
        "   mov x16, x0\n"
        "   ldp x0, x1, [sp, #16]\n"
        "   ldp x2, x3, [sp, #32]\n"
        "   ldp x4, x5, [sp, #48]\n"
        "   ldp x6, x7, [sp, #64]\n"
        "   ldp x29, x30, [sp], #80\n"
        "   .cfi_adjust_cfa_offset -80\n"
        "   .cfi_restore x29\n"
        "   .cfi_restore x30\n"
        "   br x16\n"
#endif
        "   .cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".popsection\n"
        ".endm\n");
