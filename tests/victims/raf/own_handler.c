/* Linked into a program that handles failed checks itself, as Julia does. */
#include <unistd.h>

__attribute__((noreturn, visibility(VISIBILITY))) void __stack_chk_fail(void)
{
    _exit(1);
}
