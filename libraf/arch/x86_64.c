/* x86-64 keeps the canary in the thread control block, at %fs:0x28. */
#include "libraf/arch/arch.h"

uintptr_t *canary_slot(void)
{
    return (uintptr_t *)(thread_descriptor() + CANARY_OFFSET);
}

bool canary_looks_random(void)
{
    int32_t upper_half;
    __asm__ volatile("movl %%fs:%c1, %0" : "=r"(upper_half) : "i"(CANARY_OFFSET + 4));
    return upper_half != 0 && upper_half != -1;
}

/* SSE2 passes over 64 bytes at a time, and a block in which any half-word matches is then
 * compared word by word. */
uintptr_t canary_find(uintptr_t begin, uintptr_t end)
{
    __asm__ volatile("   movq %%fs:%c[offset], %%r8\n"
                     "   movq %%r8, %%xmm0\n"
                     "   punpcklqdq %%xmm0, %%xmm0\n"
                     "   jmp 3f\n"
                     "1: cmpq %%r8, (%[at])\n"
                     "   je 5f\n"
                     "   addq $8, %[at]\n"
                     "3: cmpq %[end], %[at]\n"
                     "   jae 5f\n"
                     "   testq $63, %[at]\n"
                     "   jnz 1b\n"
                     "   leaq 64(%[at]), %%r9\n"
                     "   cmpq %[end], %%r9\n"
                     "   ja 1b\n"
                     "   movdqa (%[at]), %%xmm1\n"
                     "   movdqa 16(%[at]), %%xmm2\n"
                     "   movdqa 32(%[at]), %%xmm3\n"
                     "   movdqa 48(%[at]), %%xmm4\n"
                     "   pcmpeqd %%xmm0, %%xmm1\n"
                     "   pcmpeqd %%xmm0, %%xmm2\n"
                     "   pcmpeqd %%xmm0, %%xmm3\n"
                     "   pcmpeqd %%xmm0, %%xmm4\n"
                     "   por %%xmm2, %%xmm1\n"
                     "   por %%xmm4, %%xmm3\n"
                     "   por %%xmm3, %%xmm1\n"
                     "   pmovmskb %%xmm1, %%eax\n"
                     "   testl %%eax, %%eax\n"
                     "   jnz 1b\n"
                     "   movq %%r9, %[at]\n"
                     "   jmp 3b\n"
                     "5: xorl %%r8d, %%r8d\n"
                     "   pxor %%xmm0, %%xmm0\n"
                     : [at] "+&r"(begin)
                     : [end] "r"(end), [offset] "i"(CANARY_OFFSET)
                     : "rax", "r8", "r9", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "cc", "memory");
    return begin;
}

void canary_install(uintptr_t fresh)
{
    __asm__ volatile("movq %0, %%fs:%c1" : : "r"(fresh), "i"(CANARY_OFFSET) : "memory");
}

__attribute__((noinline)) uintptr_t stack_pointer(void)
{
    uintptr_t address;
    __asm__ volatile("movq %%rsp, %0" : "=r"(address));
    return address;
}

__asm__(".pushsection .text\n"
        ".globl makecontext\n"
        ".type makecontext, @function\n"
        "makecontext:\n"
        "   .cfi_startproc\n"
        "   endbr64\n"
        "   .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "   pushq %\\saved\n"
        "   .cfi_adjust_cfa_offset 8\n"
        "   .endr\n"
        "   call before_makecontext\n"
        "   movq %rax, %r11\n"
        "   .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "   popq %\\saved\n"
        "   .cfi_adjust_cfa_offset -8\n"
        "   .endr\n"
        "   jmp *%r11\n"
        "   .cfi_endproc\n"
        ".size makecontext, . - makecontext\n"
        ".popsection\n");
