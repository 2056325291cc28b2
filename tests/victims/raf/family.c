/* Makes many children, and prints how many processes there were and how many canaries.
 *
 *   family generations   100 children with 99 children each
 *   family siblings      99 children
 *   family storm         the main thread forks 1,000 times while other threads fork too, and a
 *                        fast timer's handler interrupts them all with forks of its own
 */
#include "../old_libc.h"
#include "victim.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>

#define CAPACITY 100000
#define THREADS 2

static struct {
    size_t count;
    uintptr_t marks[CAPACITY];
} * census;

static void enrol(void)
{
    size_t index = __atomic_fetch_add(&census->count, 1, __ATOMIC_RELAXED);
    REQUIRE(index < CAPACITY);
    census->marks[index] = canary_mark();
}

static void raise_child(pid_t (*make_child)(void), void (*life)(void))
{
    pid_t child = make_child();
    if (child == 0) {
        enrol();
        if (life)
            life();
        _exit(0);
    }
    REQUIRE(status_of(child) == 0);
}

static void have_children(void)
{
    for (int i = 0; i < 99; i++)
        raise_child(i % 2 ? fork : _Fork, NULL);
}

static void generations(void)
{
    for (int i = 0; i < 100; i++)
        raise_child(fork, have_children);
}

static bool stop;
static int handler_forks_due;

/* Forks are rationed, so that a slow machine still gets out of the handler. */
static void on_timer(int number)
{
    (void)number;
    int saved = errno;
    if (__atomic_exchange_n(&handler_forks_due, 0, __ATOMIC_RELAXED))
        raise_child(_Fork, NULL);
    errno = saved;
}

static void *keep_forking(void *unused)
{
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED))
        raise_child(fork, NULL);
    return unused;
}

static void storm(void)
{
    pthread_t threads[THREADS];
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, keep_forking, NULL) == 0);
    for (int i = 0; i < 1000; i++) {
        __atomic_store_n(&handler_forks_due, 1, __ATOMIC_RELAXED);
        raise_child(fork, NULL);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL) == 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    census = mmap(NULL, sizeof *census, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(census != MAP_FAILED);
    enrol();
    if (strcmp(argv[1], "storm") == 0)
        storm();
    else if (strcmp(argv[1], "siblings") == 0)
        have_children();
    else
        generations();
    printf("%zu %zu\n", census->count, count_distinct(census->marks, census->count));
    return 0;
}
