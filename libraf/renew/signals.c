/* What we need to see of signal handlers: where they run, and when they leave by a jump. */
#undef _FORTIFY_SOURCE /* libc's headers would give all the jumps one name */

#include "common/preload/real.h"
#include "libraf/renew/renew.h"
#include "libraf/stacks/stacks.h"

#include <setjmp.h>

DECLARE_REAL(sigaltstack);

WRAPPER int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = REAL(sigaltstack)(stack, old);
    if (result == 0 && stack)
        stacks_note_signal_stack(stack);
    return result;
}

#define JUMP(name)                                                                                 \
    DECLARE_REAL(name);                                                                            \
    WRAPPER void name(jmp_buf target, int value)                                                   \
    {                                                                                              \
        renew_before_jump();                                                                       \
        REAL(name)(target, value);                                                                 \
        __builtin_unreachable();                                                                   \
    }

WRAPPER __attribute__((noreturn)) void __longjmp_chk(jmp_buf target, int value);

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
