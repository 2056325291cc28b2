/* Preloaded last, so that it starts before the guards. It leaves a race for main to finish. */
#include "tree.h"

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    probe("spool/early");
    plant("spool/early");
    work(1);
    free(strdup("the host's allocator runs early too"));
    pid_t child = fork();
    if (child == 0) {
        emit_outcome(try_open("spool/early", WRITE));
        _exit(0);
    }
    reap(child);
    errno = saved;
}
