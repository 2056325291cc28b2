/* A library whose constructor runs before libraf's, and does what EARLY names. */
#include "../old_libc.h"
#include "victim.h"

#include <pthread.h>

static uintptr_t parent_mark;

static void report(pid_t child)
{
    if (child == 0) {
        say(STDOUT_FILENO, verdict(parent_mark));
        _exit(0);
    }
    REQUIRE(status_of(child) == 0);
}

static void *report_thread(void *unused)
{
    say(STDOUT_FILENO, verdict(parent_mark));
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, report_thread, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static bool told(const char *what)
{
    const char *early = getenv("EARLY");
    return early && strcmp(early, what) == 0;
}

__attribute__((constructor)) static void construct(void)
{
    parent_mark = canary_mark();
    if (told("fork"))
        report(fork());
    if (told("_Fork"))
        report(_Fork());
    if (told("syscall"))
        report(fork_by_syscall());
    if (told("daemon"))
        report(daemon(1, 1));
    if (told("atfork"))
        REQUIRE(pthread_atfork(NULL, NULL, start_thread) == 0);
}

__attribute__((destructor)) static void destruct(void)
{
    if (told("destructor"))
        report(fork());
}
