#include "common/sys/sys.h"

/* Weak, because the command shares this code and seals nothing. */
extern char sealed_start[] __attribute__((weak)), sealed_end[] __attribute__((weak));

static int holders = 1;

void seal_hold(void)
{
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
}

void seal_release(void)
{
    if (__atomic_sub_fetch(&holders, 1, __ATOMIC_SEQ_CST) == 0)
        SYS(mprotect, sealed_start, sealed_end - sealed_start, PROT_READ);
}
