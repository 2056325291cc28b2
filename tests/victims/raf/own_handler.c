/* Linked into a program that handles failed checks itself, as Julia does. */
#include <stdlib.h>

__attribute__((noreturn, visibility(VISIBILITY))) void __stack_chk_fail(void)
{
    abort();
}
