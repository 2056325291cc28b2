/* The design of the RAF paper, as a baseline: after fork, the child reads a new canary from
 * /dev/urandom. No frame is repaired, so a child that returns into one aborts.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

pid_t fork(void)
{
    static pid_t (*next)(void);
    if (!next)
        next = dlsym(RTLD_NEXT, "fork");
    pid_t pid = next();
    int source = pid == 0 ? open("/dev/urandom", O_RDONLY) : -1;
    if (source >= 0) {
        uintptr_t canary;
        if (read(source, &canary, sizeof canary) == sizeof canary)
            __asm__ volatile("mov %0, %%fs:0x28" : : "r"(canary << 8) : "memory");
        close(source);
    }
    return pid;
}
