#include "../old_libc.h"
#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>

#define PAGE 4096UL
#define STRANGER 54321
#define GUARD_INSTALL 102 /* MADV_GUARD_INSTALL, from Linux 6.13 */

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Kills for any call that the program does not make by itself. */
static void seccomp(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(clone),
        ALLOW(clone3),
#ifdef SYS_fork
        ALLOW(fork),
#endif
        ALLOW(set_robust_list),
        ALLOW(write),
        ALLOW(wait4),
        ALLOW(exit_group),
#if __GLIBC_PREREQ(2, 41)
        ALLOW(rt_sigprocmask),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static long filter_one_call(unsigned number, unsigned action, bool unseen)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    long flags = action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result = unseen ? hidden_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)
                         : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    REQUIRE(result >= 0);
    return result;
}

static void no_madvise_or_timer(void)
{
    filter_one_call(SYS_madvise, SECCOMP_RET_KILL_PROCESS, false);
    filter_one_call(SYS_setitimer, SECCOMP_RET_KILL_PROCESS, false);
}

static int listener;

static void *allow_one_read(void *unused)
{
    for (bool first = true;; first = false) {
        struct seccomp_notif call = {0};
        REQUIRE(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);
        struct seccomp_notif_resp reply = {.id = call.id,
                                           .error = first ? 0 : -ENOMEM,
                                           .flags = first ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
        REQUIRE(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply) == 0);
    }
    return unused;
}

static void failing_reads(void)
{
    pthread_t thread;
    listener = (int)filter_one_call(SYS_read, SECCOMP_RET_USER_NOTIF, true);
    REQUIRE(pthread_create(&thread, NULL, allow_one_read, NULL) == 0);
}

static void chroot_here(void)
{
    REQUIRE(chroot(".") == 0);
}

static void no_descriptors(void)
{
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
}

/* As in a server's worker: /proc/self/pagemap then belongs to root. */
static void drop_root(void)
{
    REQUIRE(setuid(STRANGER) == 0);
}

static char *map(size_t size, int flags, int fd)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

/* Writable by their permissions, yet reading them raises SIGBUS or SIGSEGV. */
static void faulting_pages(void)
{
    int file = memfd_create("short", 0);
    REQUIRE(file >= 0 && ftruncate(file, PAGE) == 0);
    map(16 * PAGE, 0, file)[0] = 1;

    char *guarded = map(3 * PAGE, MAP_ANONYMOUS, -1);
    memset(guarded, 1, 3 * PAGE);
    madvise(guarded + PAGE, PAGE, GUARD_INSTALL);
}

static void many_mappings(void)
{
    char *memory = map(2000 * PAGE, MAP_ANONYMOUS, -1);
    for (size_t i = 0; i < 2000; i += 2)
        REQUIRE(mprotect(memory + i * PAGE, PAGE, PROT_NONE) == 0);
}

static void vast_reservation(void)
{
    size_t size = sizeof(size_t) > 4 ? (size_t)(64ULL << 30) : 1 << 30;
    map(size, MAP_ANONYMOUS | MAP_NORESERVE, -1)[size / 2] = 1;
}

static void use_makecontext(void)
{
    static char stack[16384];
    static ucontext_t context;
    REQUIRE(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, abort, 0);
}

/* Without getcontext, which makes a system call. */
static void bare_makecontext(void)
{
    static char stack[16384];
    static ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, abort, 0);
}

UNGUARDED static void own_canary(void)
{
    set_canary(other_canary());
}

UNGUARDED static void zero_canary(void)
{
    set_canary(0);
}

const struct condition conditions[] = {
    {"seccomp", seccomp},
    {"no-madvise-or-timer", no_madvise_or_timer},
    {"failing-reads", failing_reads},
    {"many-mappings", many_mappings},
    {"bare-makecontext", bare_makecontext},
    {"chroot", chroot_here},
    {"no-descriptors", no_descriptors},
    {"drop-root", drop_root},
    {"faulting-pages", faulting_pages},
    {"vast-reservation", vast_reservation},
    {"makecontext", use_makecontext},
    {"own-canary", own_canary},
    {"zero-canary", zero_canary},
    {NULL, NULL},
};
