/* Holds a transaction between its validation and its swap, until a line of input comes. */
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags)
{
    static int swaps;
    if (strcmp(from, "tree") == 0 && swaps++ == 0 && puts("about to swap") >= 0 &&
        fflush(stdout) == 0)
        getchar();
    return (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, flags);
}
