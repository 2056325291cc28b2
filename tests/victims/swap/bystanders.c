/* bystanders plain|seteuid NAME SECRET: checks and opens NAME over and over, while a second thread
 * and a signal handler open SECRET with the program's privilege. Prints how often the main loop,
 * the thread and the handler were refused.
 *
 * `seteuid` lowers the effective uid around each open of NAME, which is what a guard must not do.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define ENOUGH 2000

struct tally {
    atomic_int tries, refused;
};

static struct tally in_main, in_thread, in_handler;
static atomic_bool finished;
static const char *secret;

static void try_open(const char *path, struct tally *tally)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        tally->refused++;
    else
        close(fd);
    tally->tries++;
}

static void handle(int number)
{
    (void)number;
    try_open(secret, &in_handler);
}

static void *keep_opening(void *unused)
{
    while (!finished)
        try_open(secret, &in_thread);
    return unused;
}

/* The thread blocks the timer's signal, so that the handler always interrupts the main loop. */
static bool start_bystanders(pthread_t *thread)
{
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    struct itimerval often = {.it_interval.tv_usec = 200, .it_value.tv_usec = 200};
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    return pthread_sigmask(SIG_BLOCK, &timer, NULL) == 0 &&
           pthread_create(thread, NULL, keep_opening, NULL) == 0 &&
           pthread_sigmask(SIG_UNBLOCK, &timer, NULL) == 0 &&
           sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &often, NULL) == 0;
}

static bool ran_long_enough(void)
{
    return (in_thread.refused && in_handler.refused) ||
           (in_main.tries >= ENOUGH && in_thread.tries >= ENOUGH && in_handler.tries >= ENOUGH);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool lower = strcmp(argv[1], "seteuid") == 0;
    uid_t privileged = geteuid();
    secret = argv[3];
    pthread_t thread;
    if (!start_bystanders(&thread))
        return 2;
    while (!ran_long_enough()) {
        if (access(argv[2], R_OK) != 0 || (lower && seteuid(getuid()) != 0))
            return 2;
        try_open(argv[2], &in_main);
        if (lower && seteuid(privileged) != 0)
            return 2;
    }
    finished = true;
    pthread_join(thread, NULL);
    printf("%d %d %d\n", in_main.refused, in_thread.refused, in_handler.refused);
    return 0;
}
