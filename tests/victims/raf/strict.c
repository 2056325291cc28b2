/* Enters seccomp's strict mode, then calls raf_renew_canary if there is one. */
#include "victim.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

extern int raf_renew_canary(void) __attribute__((weak));

int main(void)
{
    uintptr_t mark = canary_mark();
    /* Strict mode cannot be entered under an inherited filter, as in a container. */
    REQUIRE(prctl(PR_GET_SECCOMP) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    if (raf_renew_canary)
        raf_renew_canary();
    say(STDOUT_FILENO, verdict(mark));
    syscall(SYS_exit, 0);
}
