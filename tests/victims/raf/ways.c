#include "../old_libc.h"
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/sched.h>
#include <pty.h>
#include <sched.h>
#include <setjmp.h>

#define STACK_SIZE 65536

static pid_t by_daemon(void)
{
    return daemon(1, 1);
}

static pid_t by_forkpty(void)
{
    int master, saved = errno;
    pid_t pid = forkpty(&master, NULL, NULL, NULL);
    errno = saved;
    return pid;
}

static int jump_back(void *target)
{
    longjmp(target, 1);
}

static pid_t clone_and_jump_back(char *stack, int flags)
{
    jmp_buf target;
    if (setjmp(target))
        return 0;
    return clone(jump_back, stack + STACK_SIZE, flags, target, NULL, THREAD_POINTER);
}

static char spare_stack[STACK_SIZE] __attribute__((aligned(16)));

static pid_t by_clone(void)
{
    return clone_and_jump_back(spare_stack, SIGCHLD);
}

static pid_t by_clone_in_frame(void)
{
    char stack[STACK_SIZE] __attribute__((aligned(16)));
    return clone_and_jump_back(stack, SIGCHLD);
}

static pid_t by_clone_settls(void)
{
    return clone_and_jump_back(spare_stack, SIGCHLD | CLONE_SETTLS);
}

static pid_t by_sys_clone(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
}

/* Other processors order clone's arguments differently, and leave syscall() by another way. */
#ifdef __x86_64__
static pid_t by_sys_clone_settls(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD | CLONE_SETTLS, NULL, NULL, NULL, THREAD_POINTER);
}

static jmp_buf from_new_stack;

__attribute__((force_align_arg_pointer)) static void leave_new_stack(void)
{
    longjmp(from_new_stack, 1);
}

/* The child leaves syscall() by the return address on top of its stack. */
static pid_t by_sys_clone_new_stack(void)
{
    static void (*stack[STACK_SIZE / sizeof(void *)])(void);
    void (**top)(void) = &stack[sizeof stack / sizeof *stack - 1];
    *top = leave_new_stack;
    if (setjmp(from_new_stack))
        return 0;
    return (pid_t)syscall(SYS_clone, SIGCHLD, top, NULL, NULL, NULL);
}
#endif

/* Where the kernel takes this address among the arguments depends on the processor. */
static pid_t by_clone_with_tid(void)
{
    static pid_t in_child;
    static jmp_buf target;
    if (setjmp(target)) {
        REQUIRE(in_child == getpid());
        return 0;
    }
    int flags = SIGCHLD | CLONE_CHILD_SETTID;
    pid_t pid = clone(jump_back, spare_stack + STACK_SIZE, flags, target, NULL, NULL, &in_child);
    REQUIRE(in_child == 0);
    return pid;
}

static pid_t by_sys_clone3(void)
{
    struct clone3_arguments arguments = {.exit_signal = SIGCHLD};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

static pid_t by_deepbind_module(void)
{
    int saved = errno;
    void *module = dlopen("libraf-module.so", RTLD_NOW | RTLD_DEEPBIND);
    REQUIRE(module);
    pid_t (*module_fork)(void) = (pid_t(*)(void))dlsym(module, "module_fork");
    REQUIRE(module_fork);
    errno = saved;
    return module_fork();
}

/* Shows that the frames do check their canaries. */
UNGUARDED static pid_t without_repair(void)
{
    pid_t pid = hidden_fork();
    if (pid == 0)
        set_canary(other_canary());
    return pid;
}

/* A compiler may keep a frame's canary in a callee-saved register. */
static pid_t with_canary_in_register(void)
{
    register uintptr_t held __asm__(CALLEE_SAVED);
    LOAD_CANARY(held);
    pid_t pid = _Fork();
    COMPLEMENT(held);
    uintptr_t mark = held;
    REQUIRE(mark == canary_mark());
    return pid;
}

static pid_t from_damaged_frame(void)
{
    volatile uintptr_t local[1] = {0};
    volatile uintptr_t *word = local;
    __asm__ volatile("" : "+r"(word));
    while (~*word != canary_mark())
        word++;
    *word ^= 0x100;
    pid_t pid = fork();
    if (pid != 0)
        *word ^= 0x100;
    return pid;
}

const struct way ways[] = {
    {"fork", fork},
    {"_Fork", _Fork},
    {"daemon", by_daemon},
    {"forkpty", by_forkpty},
    {"clone", by_clone},
    {"clone-in-frame", by_clone_in_frame},
    {"clone-with-tid", by_clone_with_tid},
    {"clone-settls", by_clone_settls},
    {"sys-fork", fork_by_syscall},
    {"sys-clone", by_sys_clone},
#ifdef __x86_64__
    {"sys-clone-settls", by_sys_clone_settls},
    {"sys-clone-new-stack", by_sys_clone_new_stack},
#endif
    {"sys-clone3", by_sys_clone3},
    {"deepbind", by_deepbind_module},
    {"without-repair", without_repair},
    {"canary-in-register", with_canary_in_register},
    {"damaged-frame", from_damaged_frame},
    {NULL, NULL},
};
