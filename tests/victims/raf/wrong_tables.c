/* wrong_tables
 *
 * Forks below hand-written code whose call frame information is wrong, once for each depth to which
 * it could be wrong. Prints how many children died.
 */
#include "victim.h"

#define LEVELS 8
#define LARGEST_ERROR 96 /* words */

#ifdef __i386__
#define CALL_BODY "sub $12, %esp; call fork_here; add $12, %esp; ret\n"
#define WORD_SIZE "4"
#else
#define CALL_BODY "sub $8, %rsp; call fork_here; add $8, %rsp; ret\n"
#define WORD_SIZE "8"
#endif
#define TEXT(number) #number
#define NUMBER(number) TEXT(number)

/* Each function takes 32 bytes, and claims a frame one word larger than the one before. */
void liars(void);
__asm__(
    ".pushsection .text\n.balign 32\nliars:\n.set claimed, 1\n"
    ".rept " NUMBER(LARGEST_ERROR) "\n.balign 32\n.cfi_startproc\n"
                                   ".cfi_def_cfa_offset claimed * " WORD_SIZE "\n" CALL_BODY
                                   ".cfi_endproc\n.set claimed, claimed + 1\n.endr\n.popsection\n");

static pid_t child;

__attribute__((used)) static void fork_here(void)
{
    child = fork();
}

/* The array holds return addresses, as dead frames leave them. The copy of the canary is data,
 * which makes libraf unwind. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(int level, void (*liar)(void))
{
    volatile uintptr_t words[12];
    for (size_t i = 0; i < 12; i++)
        words[i] = (uintptr_t)__builtin_return_address(0);
    if (level == LEVELS)
        words[4] = words[5] = ~canary_mark();
    if (level)
        descend(level - 1, liar);
    else
        liar();
    (void)words;
}

int main(void)
{
    int died = 0;
    for (uintptr_t i = 0; i < LARGEST_ERROR; i++) {
        descend(LEVELS, (void (*)(void))((uintptr_t)liars + 32 * i));
        if (child == 0)
            _exit(0);
        died += status_of(child) != 0;
    }
    printf("%d\n", died);
    return 0;
}
