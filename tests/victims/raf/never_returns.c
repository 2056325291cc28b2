/* Its one function stores a canary and never checks it, so __stack_chk_fail is not imported. The
 * child says whether it was renewed. */
#include "victim.h"

int main(void)
{
    char buffer[16];
    uintptr_t parent_mark = canary_mark();
    if (fork() == 0) {
        snprintf(buffer, sizeof buffer, "%s", canary_mark() == parent_mark ? "kept" : "renewed");
        puts(buffer);
    }
    wait(NULL);
    exit(0);
}
