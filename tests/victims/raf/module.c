/* Opened with RTLD_DEEPBIND, so that this call goes straight to libc. */
#include <unistd.h>

pid_t module_fork(void)
{
    return fork();
}
