/* Preloaded after the guard, runs the command $MEANWHILE once: when a symlink has been made, and
 * before the guard hears of it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int symlinkat(const char *from, int tofd, const char *to)
{
    int result = (int)syscall(SYS_symlinkat, from, tofd, to);
    if (getenv("MEANWHILE") && system("unset LD_PRELOAD; eval \"$MEANWHILE\"") != 0)
        abort();
    unsetenv("MEANWHILE");
    return result;
}

int symlink(const char *from, const char *to)
{
    return symlinkat(from, AT_FDCWD, to);
}
