/* cancel open|fopen NAME [remembered]: cancels a thread that waits to write a new FIFO. */
#include "../old_libc.h"
#include "tree.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#define DESCRIPTORS 64

static const char *function, *fifo;
static pid_t writer;

static void *write_fifo(void *unused)
{
    __atomic_store_n(&writer, gettid(), __ATOMIC_RELEASE);
    if (strcmp(function, "open") == 0)
        try_open(fifo, WRITE);
    else
        EXPECT(fopen(fifo, "w"));
    return unused;
}

/* Only the wait for a reader is an interruptible sleep. */
static bool writer_sleeps(void)
{
    char name[NAME_SIZE], status[256] = {0};
    pid_t thread = __atomic_load_n(&writer, __ATOMIC_ACQUIRE);
    if (!thread)
        return false;
    (void)snprintf(name, sizeof name, "/proc/self/task/%d/stat", thread);
    int fd = open(name, O_RDONLY);
    EXPECT(read(fd, status, sizeof status - 1) > 0 && close(fd) == 0);
    return strstr(status, ") S ");
}

int main(int argc, char **argv)
{
    function = argv[1];
    fifo = argv[2];
    if (argc > 3)
        probe(fifo);
    EXPECT(syscall(SYS_mknodat, AT_FDCWD, fifo, S_IFIFO | 0600, 0) == 0);

    pthread_t thread;
    void *result = NULL;
    EXPECT(pthread_create(&thread, NULL, write_fifo, NULL) == 0);
    while (!writer_sleeps())
        sched_yield();
    EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    EXPECT(result == PTHREAD_CANCELED);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        EXPECT(fcntl(fd, F_GETFD) == -1);
    emit_outcome(race("spool/name"));
    return 0;
}
