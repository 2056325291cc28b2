/* i386 keeps the canary in the thread control block, at %gs:0x14. */
#include "libraf/arch/arch.h"

#define CANARY_OFFSET 0x14

uintptr_t *canary_slot(void)
{
    return (uintptr_t *)(thread_descriptor() + CANARY_OFFSET);
}

bool canary_looks_random(void)
{
    int16_t upper_half;
    __asm__ volatile("movw %%gs:%c1, %0" : "=r"(upper_half) : "i"(CANARY_OFFSET + 2));
    return upper_half != 0 && upper_half != -1;
}

void canary_replace(uintptr_t begin, uintptr_t end, uintptr_t fresh)
{
    __asm__ volatile("   movl %%gs:%c[offset], %%eax\n"
                     "   jmp 3f\n"
                     "1: cmpl %%eax, (%[at])\n"
                     "   jne 2f\n"
                     "   movl %[fresh], (%[at])\n"
                     "2: addl $4, %[at]\n"
                     "3: cmpl %[end], %[at]\n"
                     "   jb 1b\n"
                     "   xorl %%eax, %%eax\n"
                     : [at] "+&r"(begin)
                     : [end] "r"(end), [fresh] "r"(fresh), [offset] "i"(CANARY_OFFSET)
                     : "eax", "cc", "memory");
}

void canary_install(uintptr_t fresh)
{
    __asm__ volatile("movl %0, %%gs:%c1" : : "r"(fresh), "i"(CANARY_OFFSET) : "memory");
}

__attribute__((noinline)) uintptr_t stack_pointer(void)
{
    uintptr_t address;
    __asm__ volatile("movl %%esp, %0" : "=r"(address));
    return address;
}

__asm__(".pushsection .text\n"
        ".globl makecontext\n"
        ".type makecontext, @function\n"
        "makecontext:\n"
        "   .cfi_startproc\n"
        "   endbr32\n"
        "   subl $8, %esp\n"
        "   .cfi_adjust_cfa_offset 8\n"
        "   pushl 12(%esp)\n"
        "   .cfi_adjust_cfa_offset 4\n"
        "   call before_makecontext\n"
        "   addl $12, %esp\n"
        "   .cfi_adjust_cfa_offset -12\n"
        "   jmp *%eax\n"
        "   .cfi_endproc\n"
        ".size makecontext, . - makecontext\n"
        ".popsection\n");
