/* i386 keeps the canary in the thread control block, at %gs:0x14. */
#include "libraf/arch/arch.h"
#include "libraf/arch/x86_code.h"

#define LONGEST_CALL 7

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

uintptr_t canary_find(uintptr_t begin, uintptr_t end)
{
    __asm__ volatile("   movl %%gs:%c[offset], %%eax\n"
                     "   jmp 2f\n"
                     "1: cmpl %%eax, (%[at])\n"
                     "   je 3f\n"
                     "   addl $4, %[at]\n"
                     "2: cmpl %[end], %[at]\n"
                     "   jb 1b\n"
                     "3: xorl %%eax, %%eax\n"
                     : [at] "+&r"(begin)
                     : [end] "r"(end), [offset] "i"(CANARY_OFFSET)
                     : "eax", "cc", "memory");
    return begin;
}

/* A direct call is E8 and four bytes. An indirect one is FF /2, and two to seven bytes long. */
bool is_return_address(uintptr_t value)
{
    if (!span_holds(code_at(value).segment, value - LONGEST_CALL))
        return false;
    const uint8_t *after = (const uint8_t *)value;
    for (const uint8_t *at = after - LONGEST_CALL; at < after - 1; at++)
        if (at[0] == 0xff && (at[1] & 0x38) == 0x10)
            return true;
    return after[-5] == 0xe8;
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
