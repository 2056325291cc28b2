/* Linked into every sanitized program, so that a finding aborts it whatever its environment is. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *__asan_default_options(void)
{
    return "abort_on_error=1:halt_on_error=1:verify_asan_link_order=0";
}

const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:halt_on_error=1:print_stacktrace=1";
}

/* The leak check traces the process, which it cannot do under strace or without /proc. */
int __lsan_is_turned_off(void)
{
    static char status[1024];
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 1;
    ssize_t length = read(fd, status, sizeof status - 1);
    close(fd);
    return length <= 0 || !strstr(status, "TracerPid:\t0\n");
}
