/* A signal handler may leave a renewal by one of these jumps. */
#undef _FORTIFY_SOURCE /* libc's headers would give all the jumps one name */
#include "common/preload/real.h"
#include "libraf/renew/renew.h"

#include <setjmp.h>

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
