/* filtered INSTALLER ACTION POLICY
 *
 * Installs a seccomp filter on itself, creates a file after probing for it, and forks. The child
 * prints "renewed" or "kept".
 */
#include "../old_libc.h"
#include "victim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF_EQUAL(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define ADD(...)                                                                                   \
    add((struct sock_filter[]){__VA_ARGS__}, sizeof((struct sock_filter[]){__VA_ARGS__}))
#define ALLOW(name) IF_EQUAL(SYS_##name, 1), RETURN(SECCOMP_RET_ALLOW)
#define CREATE (O_WRONLY | O_CREAT | O_TRUNC)

static struct sock_filter rules[128];
static struct sock_fprog program = {0, rules};

static void add(const struct sock_filter *more, size_t size)
{
    memcpy(rules + program.len, more, size);
    program.len += size / sizeof *more;
}

/* Only what this program does by itself, down to the flags of its one open. */
static void tight(void)
{
    ADD(ALLOW(access), ALLOW(close), ALLOW(clone), ALLOW(set_robust_list), ALLOW(write),
        ALLOW(wait4), ALLOW(exit_group), ALLOW(prctl), ALLOW(seccomp));
#if __GLIBC_PREREQ(2, 41)
    ADD(ALLOW(rt_sigprocmask));
#endif
    ADD(IF_EQUAL(SYS_openat, 3), LOAD(args[2]), IF_EQUAL(CREATE, 1), RETURN(SECCOMP_RET_ALLOW));
}

static void with_log(void)
{
    ADD(ALLOW(newfstatat), ALLOW(pwritev2), ALLOW(writev), ALLOW(ppoll), ALLOW(mmap));
    tight();
}

/* The advice is tested by way of arithmetic, the index register and scratch memory. */
static void with_scan(void)
{
    ADD(ALLOW(rt_sigprocmask), ALLOW(openat), ALLOW(fstatfs), ALLOW(read), ALLOW(pread64));
    ADD(IF_EQUAL(SYS_madvise, 10), LOAD(args[2]), BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 4),
        BPF_STMT(BPF_ST, 3), BPF_STMT(BPF_LDX | BPF_MEM, 3), BPF_STMT(BPF_LD | BPF_IMM, 1),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0), IF_EQUAL(MADV_POPULATE_READ * 16 + 1, 2),
        BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_A, 0), LOAD(nr));
    tight();
}

static void all_but_readlinkat(void)
{
    ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlinkat, 1, 0), RETURN(SECCOMP_RET_ALLOW));
}

static void by_prctl(void)
{
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void by_seccomp(void)
{
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) ==
            0);
}

static void by_raw_prctl(void)
{
    REQUIRE(syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void unseen(void)
{
    REQUIRE(hidden_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

/* A later filter that allows everything lifts nothing. */
static void stacked(void)
{
    by_prctl();
    program.len = 0;
    ADD(RETURN(SECCOMP_RET_ALLOW));
    by_seccomp();
}

static void refused(void)
{
    void *closed = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, closed) == -1 && errno == EFAULT);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, closed}) == -1);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 30, &program) == -1);
    REQUIRE(errno == EINVAL);
}

static const struct choice {
    const char *name;
    void (*run)(void);
} installers[] = {{"prctl", by_prctl}, {"seccomp", by_seccomp}, {"raw-prctl", by_raw_prctl},
                  {"unseen", unseen},  {"stacked", stacked},    {"refused", refused},
                  {NULL, NULL}},
  policies[] = {{"tight", tight},
                {"log", with_log},
                {"scan", with_scan},
                {"no-readlinkat", all_but_readlinkat},
                {NULL, NULL}};

int main(int argc, char **argv)
{
    REQUIRE(argc == 4 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    ADD(LOAD(nr));
    CHOOSE(policies, argv[3])->run();
    ADD(RETURN(strcmp(argv[2], "trap") == 0 ? SECCOMP_RET_TRAP : SECCOMP_RET_KILL_PROCESS));
    CHOOSE(installers, argv[1])->run();
    memset(rules, 0, sizeof rules);

    REQUIRE(access("file", F_OK) == -1 && errno == ENOENT);
    REQUIRE(close(open("file", CREATE, 0600)) == 0);

    uintptr_t mark = canary_mark();
    pid_t child = fork();
    if (child != 0)
        _exit(status_of(child));
    say(STDOUT_FILENO, verdict(mark));
    _exit(0);
}
