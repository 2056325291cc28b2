/* small_stack thread|signal RULE: breaks the rule on a small stack that ends in a guard page. */
#include "tree.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#define SIGNAL_STACK 8192

static const char *rule;
static int outcome = -1;

static int swap(void)
{
    EXPECT(access("spool/theirs/own", R_OK) == 0 && unlink("spool/theirs/own") == 0);
    EXPECT(symlink("../target", "spool/theirs/own") == 0);
    return try_open("spool/theirs/own", O_RDONLY);
}

static void on_signal(int number)
{
    (void)number;
    if (strcmp(rule, "appeared") == 0)
        outcome = race("spool/name");
    else if (strcmp(rule, "foreign-link") == 0)
        outcome = try_open(TRAP, WRITE);
    else
        outcome = swap();
}

static void *on_thread(void *unused)
{
    on_signal(0);
    return unused;
}

static void use_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    EXPECT(pthread_create(&thread, &attributes, on_thread, NULL) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
}

static void use_signal_stack(void)
{
    size_t page = (size_t)getpagesize();
    char *low =
        mmap(NULL, page + SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(low != MAP_FAILED && mprotect(low, page, PROT_NONE) == 0);
    EXPECT(sigaltstack(&(stack_t){.ss_sp = low + page, .ss_size = SIGNAL_STACK}, NULL) == 0);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    rule = argv[2];
    if (strcmp(argv[1], "thread") == 0)
        use_thread();
    else
        use_signal_stack();
    emit_outcome(outcome);
    return 0;
}
