/* Uses raf.h, with the library linked and not preloaded. */
#include "../old_libc.h"
#include "victim.h"

#include <errno.h>
#include <pthread.h>
#include <raf.h>
#include <sys/resource.h>

static void renew_and_report(void)
{
    uintptr_t before = canary_mark();
    if (raf_renew_canary() != 0) {
        say(STDOUT_FILENO, strerrorname_np(errno));
        say(STDOUT_FILENO, " ");
    }
    say(STDOUT_FILENO, verdict(before));
}

static void with_raf_fork(void)
{
    uintptr_t before = canary_mark();
    pid_t child = raf_fork();
    if (child == 0)
        say(STDOUT_FILENO, verdict(before));
    else
        REQUIRE(status_of(child) == 0);
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, idle, NULL) == 0);
}

static void beside_thread(void)
{
    start_thread();
    renew_and_report();
}

static void in_child_of_threads(void)
{
    start_thread();
    pid_t child = fork();
    if (child == 0) {
        renew_and_report();
        _exit(0);
    }
    REQUIRE(status_of(child) == 0);
}

static void in_unseen_children(void)
{
    int marks[2];
    uintptr_t seen[3] = {canary_mark()};
    REQUIRE(pipe(marks) == 0);
    for (int i = 1; i <= 2; i++) {
        pid_t child = hidden_fork();
        if (child == 0) {
            REQUIRE(raf_renew_canary() == 0);
            uintptr_t mark = canary_mark();
            _exit(write(marks[1], &mark, sizeof mark) != sizeof mark);
        }
        REQUIRE(status_of(child) == 0 && read(marks[0], &seen[i], sizeof *seen) == sizeof *seen);
    }
    printf("%zu canaries\n", count_distinct(seen, 3));
}

static void without_descriptors_on_unknown_stack(int number)
{
    (void)number;
    renew_and_report();
}

static void unrepairable(void)
{
    static char stack[65536];
    struct sigaction action = {.sa_handler = without_descriptors_on_unknown_stack,
                               .sa_flags = SA_ONSTACK};
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static const struct {
    const char *name;
    void (*run)(void);
} uses[] = {
    {"raf_fork", with_raf_fork},
    {"alone", renew_and_report},
    {"beside-thread", beside_thread},
    {"child-of-threads", in_child_of_threads},
    {"unseen-children", in_unseen_children},
    {"unrepairable", unrepairable},
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    CHOOSE(uses, argv[1])->run();
    return 0;
}
