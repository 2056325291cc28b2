/* Tries status's reader for aarch64 on this program, which has 30,000 dynamic symbols. The reader
 * needs nothing of the processor.
 *
 *   symbols           prints whether it found the canary, and how many reads it made
 *   symbols endless   the same, where the table of symbols never ends
 */
#include "hardshim/status/arch/canary.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CANARY 0x0123456789abcd00

__attribute__((visibility("default")))
uint64_t canary_variable __asm__("__stack_chk_guard") = CANARY;

__asm__(".pushsection .data\n"
        ".macro define\n"
        ".globl table\\@\n"
        ".type table\\@, %object\n"
        ".size table\\@, 16\n"
        "table\\@:\n"
        ".endm\n"
        ".rept 30000\n"
        "define\n"
        ".endr\n"
        ".quad 0, 0\n"
        ".popsection\n");

static size_t reads;
static bool is_endless;

/* No other table that is read has entries of a symbol's size, and zeros pass for symbols. */
bool proc_read_memory(pid_t pid, uintptr_t address, void *into, size_t size)
{
    (void)pid;
    reads++;
    if (is_endless && size % sizeof(Elf64_Sym) == 0)
        memset(into, 0, size);
    else
        memcpy(into, (const void *)address, size);
    return true;
}

int main(int argc, char **argv)
{
    uint64_t canary;
    is_endless = argc > 1 && strcmp(argv[1], "endless") == 0;
    bool found = read_canary(getpid(), &canary) && canary == CANARY;
    printf("%s %zu\n", found ? "found" : "missing", reads);
    return 0;
}
