/* interrupt fork|jump N [signal-stack]
 *
 * Tries a signal at every Nth instruction that a new child runs before fork() returns. The child is
 * single-stepped, and at each step an unseen copy of it lets the handler fork or jump away.
 * Prints the number of steps, and at how many every process ended with a canary of its own.
 */
#include "victim.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#ifdef __x86_64__
#define STACK_POINTER "rsp"
#define STRIDE 1
#else
#define STACK_POINTER "esp"
#define STRIDE 31 /* unwinding the stack takes too many instructions to try each */
#endif

static bool jumps;
static unsigned every;
static pid_t parent;
static uintptr_t parent_mark;
static sigjmp_buf target;
static volatile sig_atomic_t stepping = 1, is_copy;
static volatile pid_t handlers_child = -1;
static unsigned steps, successes;
static volatile uintptr_t *shared_mark;

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    if (!stepping)
        *flags &= ~TRAP_FLAG;
    static unsigned instructions;
    if (!stepping || getpid() == parent || instructions++ % (every * STRIDE))
        return;

    pid_t copy = hidden_fork();
    if (copy != 0) {
        int status = status_of(copy);
        REQUIRE(status <= 1);
        steps++;
        successes += status == 0;
        return;
    }
    is_copy = 1;
    stepping = 0;
    *flags &= ~TRAP_FLAG;
    if (jumps)
        siglongjmp(target, 1);
    handlers_child = fork();
}

UNGUARDED __attribute__((noinline)) static void start_stepping(void)
{
    __asm__ volatile("pushf; orl %0, (%%" STACK_POINTER "); popf"
                     :
                     : "i"(TRAP_FLAG)
                     : "cc", "memory");
}

__attribute__((noinline)) static pid_t stepped_fork(void)
{
    if (sigsetjmp(target, 1))
        return 0;
    start_stepping();
    pid_t child = fork();
    stepping = 0;
    return child;
}

__attribute__((noinline)) static pid_t outer_frame(void)
{
    return stepped_fork();
}

/* 0 for a canary of its own, 1 for a shared one. */
static int judge_copy(void)
{
    if (handlers_child == 0)
        *shared_mark = canary_mark();
    if (handlers_child > 0) {
        int status = status_of(handlers_child);
        if (status != 0 || *shared_mark == canary_mark())
            return status ? status : 1;
    }
    return canary_mark() == parent_mark;
}

int main(int argc, char **argv)
{
    static char stack[65536];
    REQUIRE(argc >= 3);
    every = (unsigned)strtoul(argv[2], NULL, 10);
    jumps = strcmp(argv[1], "jump") == 0;
    if (argc > 3)
        REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    shared_mark = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    REQUIRE(shared_mark != MAP_FAILED && sigaction(SIGTRAP, &action, NULL) == 0);
    parent = getpid();
    parent_mark = canary_mark();

    pid_t child = outer_frame();
    if (is_copy)
        _exit(judge_copy());
    if (child != 0)
        return status_of(child);
    printf("%u %u\n", steps, successes);
    return 0;
}
