/* Threads and a timer use files while the main thread forks. Prints how many children were
 * refused the trap.
 */
#include "../old_libc.h"
#include "tree.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define FORKS 1000
#define BATCH 100
#define THREADS 2
#define HANDLER_ID 1
#define PAUSE_MICROSECONDS 200

static bool done;
static unsigned ticks;

/* One shot at a time, so that a slow machine still gets out of the handler. */
static void arm(void)
{
    EXPECT(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, PAUSE_MICROSECONDS}}, 0) ==
           0);
}

static void on_timer(int number)
{
    (void)number;
    int saved = errno;
    work(HANDLER_ID);
    __atomic_fetch_add(&ticks, 1, __ATOMIC_RELAXED);
    if (!__atomic_load_n(&done, __ATOMIC_RELAXED))
        arm();
    errno = saved;
}

static void *keep_working(void *unused)
{
    do
        work((unsigned)gettid() * 2);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED));
    return unused;
}

static int fork_batch(void)
{
    int refused = 0, status = 0;
    for (int i = 0; i < BATCH; i++) {
        pid_t child = fork();
        EXPECT(child >= 0);
        if (child == 0) {
            work((unsigned)gettid() * 2);
            _exit(try_open(TRAP, WRITE));
        }
    }
    for (int i = 0; i < BATCH; i++) {
        EXPECT(wait(&status) > 0 && WIFEXITED(status));
        refused += WEXITSTATUS(status) == EACCES;
    }
    return refused;
}

int main(void)
{
    pthread_t threads[THREADS];
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    EXPECT(sigaction(SIGALRM, &action, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, keep_working, NULL) == 0);
    arm();
    int refused = 0;
    for (int i = 0; i < FORKS / BATCH; i++)
        refused += fork_batch();
    __atomic_store_n(&done, true, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
    EXPECT(__atomic_load_n(&ticks, __ATOMIC_RELAXED) > 0);
    printf("%d\n", refused);
    return 0;
}
