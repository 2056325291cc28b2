#include "scenario.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define STACK_SIZE (256 * 1024UL)
#define PAGE 4096UL
#define SMALL_SIGNAL_STACK 8192

static char spare_stack[STACK_SIZE] __attribute__((aligned(64)));

static void under_large_frame(void)
{
    volatile char filler[2 << 20];
    filler[0] = 1;
    fork_now();
    REQUIRE(filler[0] == 1);
}

static void then_longjmp(void)
{
    jmp_buf target;
    if (setjmp(target))
        return;
    fork_now();
    longjmp(target, 1);
}

static void *thread_body(void *unused)
{
    fork_now();
    finish_child();
    return unused;
}

static void run_thread(void *(*body)(void *), void *stack, size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE((stack ? pthread_attr_setstack(&attributes, stack, size)
                   : pthread_attr_setstacksize(&attributes, size)) == 0);
    REQUIRE(pthread_create(&thread, &attributes, body, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static void in_thread(void)
{
    run_thread(thread_body, NULL, STACK_SIZE);
}

static void in_small_thread(void)
{
    run_thread(thread_body, NULL, PTHREAD_STACK_MIN);
}

static void in_thread_with_own_stack(void)
{
    run_thread(thread_body, spare_stack, STACK_SIZE);
}

static void in_thread_with_stack_in_frame(void)
{
    char stack[STACK_SIZE];
    run_thread(thread_body, stack, sizeof stack);
}

static uintptr_t thread_mark;

static void *note_mark(void *unused)
{
    thread_mark = canary_mark();
    return unused;
}

/* The second thread is given the first one's cached stack and control block. */
static void between_threads(void)
{
    run_thread(note_mark, NULL, STACK_SIZE);
    fork_now();
    run_thread(note_mark, NULL, STACK_SIZE);
    REQUIRE(thread_mark == canary_mark());
}

static void on_signal(int number)
{
    (void)number;
    fork_now(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only forks
}

static void in_handler(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static void on_signal_stack_at(void *stack, size_t size)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL) == 0);
    in_handler();
}

static void on_signal_stack(void)
{
    on_signal_stack_at(spare_stack, STACK_SIZE);
}

static void on_signal_stack_in_frame(void)
{
    char stack[STACK_SIZE];
    on_signal_stack_at(stack, sizeof stack);
}

static void on_small_signal_stack(void)
{
    size_t below = STACK_SIZE - SMALL_SIGNAL_STACK;
    on_signal_stack_at(spare_stack + below, SMALL_SIGNAL_STACK);
    for (size_t i = 0; i < below; i++)
        REQUIRE(spare_stack[i] == 0);
}

static ucontext_t caller, coroutine;

static void prepare_coroutine(void *stack)
{
    REQUIRE(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine.uc_link = &caller;
}

static void resume(void)
{
    REQUIRE(swapcontext(&caller, &coroutine) == 0);
}

static void suspend(void)
{
    REQUIRE(swapcontext(&coroutine, &caller) == 0);
}

/* Enough arguments that some travel on the stack. */
static void check_and_fork(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    REQUIRE(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9);
    fork_now();
}

static void in_coroutine_at(void *stack)
{
    prepare_coroutine(stack);
    makecontext(&coroutine, (void (*)(void))check_and_fork, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    resume();
}

static void in_coroutine(void)
{
    in_coroutine_at(spare_stack);
}

static void in_coroutine_in_frame(void)
{
    char stack[STACK_SIZE];
    in_coroutine_at(stack);
}

static void beside_coroutine_made_by(__typeof__(makecontext) *make)
{
    prepare_coroutine(spare_stack);
    make(&coroutine, suspend, 0);
    resume();
    fork_now();
    resume();
}

static void beside_coroutine(void)
{
    beside_coroutine_made_by(makecontext);
}

/* libc's own makecontext stands for a runtime that switches stacks in its own way. */
static void beside_unknown_coroutine(void)
{
    void *make = dlsym(dlopen("libc.so.6", RTLD_NOW), "makecontext");
    REQUIRE(make);
    beside_coroutine_made_by((__typeof__(makecontext) *)make);
}

/* $HOLE says how a page of a local array is closed. */
static void make_hole(char *page)
{
    const char *how = getenv("HOLE");
    int fixed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    REQUIRE(how);
    if (strcmp(how, "mprotect") == 0)
        REQUIRE(mprotect(page, 1, PROT_NONE) == 0);
    else if (strcmp(how, "read-only") == 0)
        REQUIRE(mprotect(page, PAGE, PROT_READ) == 0);
    else if (strcmp(how, "pkey_mprotect") == 0)
        REQUIRE(pkey_mprotect(page, PAGE, PROT_NONE, -1) == 0);
    else if (strcmp(how, "syscall") == 0)
        REQUIRE(syscall(SYS_mprotect, page, PAGE, PROT_NONE) == 0);
    else if (strcmp(how, "mmap") == 0)
        REQUIRE(mmap(page, PAGE, PROT_NONE, fixed, -1, 0) == page);
#ifdef SYS_mmap2
    else if (strcmp(how, "mmap2") == 0)
        REQUIRE(syscall(SYS_mmap2, page, PAGE, PROT_NONE, fixed, -1, 0) == (long)page);
#endif
    else
        REQUIRE(munmap(page, PAGE) == 0);
}

static void under_hole(void)
{
    char array[16 * PAGE];
    char *page = array + PAGE + -(uintptr_t)array % PAGE;
    *(volatile uintptr_t *)page = ~canary_mark();
    make_hole(page);
    fork_now();
    int fixed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    REQUIRE(mmap(page, PAGE, PROT_READ | PROT_WRITE, fixed, -1, 0) == page);
}

static void *hole_thread_body(void *unused)
{
    under_hole();
    finish_child();
    return unused;
}

static void under_hole_in_thread(void)
{
    run_thread(hole_thread_body, NULL, STACK_SIZE);
}

static void *far_guard_body(void *unused)
{
    make_hole(spare_stack + -(uintptr_t)spare_stack % PAGE);
    return thread_body(unused);
}

static void above_far_guard(void)
{
    run_thread(far_guard_body, spare_stack, STACK_SIZE);
}

const struct place places[] = {
    {"main", fork_now},
    {"large-frame", under_large_frame},
    {"longjmp", then_longjmp},
    {"thread", in_thread},
    {"small-thread", in_small_thread},
    {"thread-own-stack", in_thread_with_own_stack},
    {"thread-stack-in-frame", in_thread_with_stack_in_frame},
    {"between-threads", between_threads},
    {"handler", in_handler},
    {"signal-stack", on_signal_stack},
    {"signal-stack-in-frame", on_signal_stack_in_frame},
    {"small-signal-stack", on_small_signal_stack},
    {"coroutine", in_coroutine},
    {"coroutine-in-frame", in_coroutine_in_frame},
    {"beside-coroutine", beside_coroutine},
    {"beside-unknown-coroutine", beside_unknown_coroutine},
    {"hole", under_hole},
    {"thread-hole", under_hole_in_thread},
    {"far-guard", above_far_guard},
    {NULL, NULL},
};
