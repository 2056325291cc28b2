/* Prints the program's seccomp filters as C, at build time: compiling one takes a fifth of the
 * time that a jail needs to start. The argument is the processor that they are for, which need not
 * be the one that builds them.
 *
 * The namespaces and the lack of capabilities do most of the confining. This filter denies what
 * they leave open, and the parts of the kernel that an ordinary program has no need to reach.
 *
 * It looks only at registers. An int argument is compared in its low half, since the kernel ignores
 * the rest; a test for "greater" or "other" denies such values anyway.
 */
#include "hardshim/jail/init/init.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS(argument, bits) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bits, bits)
#define RULE(action, call, ...)                                                                    \
    check(seccomp_rule_add_array(filter, action, SCMP_SYS(call),                                   \
                                 COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})),                    \
                                 (struct scmp_arg_cmp[]){__VA_ARGS__}))
#define DENY(error, ...) RULE(SCMP_ACT_ERRNO(error), __VA_ARGS__)

#define API_WITH_NOTIFY 5
#define TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY) /* O_DIRECTORY differs between processors */
#define SOCKET_TYPE_BITS 0xf
/* New calls have one number on every processor. */
#define FCHMODAT2 452
#define OPEN_TREE_ATTR 467
#define LAST_REVIEWED_CALL 469 /* file_setattr, of Linux 6.17 */
#define X32_CALLS 0x40000000

/* The key calls are here because a session keyring is shared with the processes outside. libseccomp
 * renumbers each call for the processor, and leaves out those that it lacks. */
/* clang-format off */
static const int privileged[] = {
    SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(chroot), SCMP_SYS(setns),
    SCMP_SYS(fsopen), SCMP_SYS(fsconfig), SCMP_SYS(fsmount), SCMP_SYS(fspick), SCMP_SYS(move_mount),
    SCMP_SYS(open_tree), SCMP_SYS(mount_setattr), SCMP_SYS(open_by_handle_at),
    SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl),
    SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(fanotify_init),
    SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module),
    SCMP_SYS(kexec_load), SCMP_SYS(kexec_file_load), SCMP_SYS(reboot),
    SCMP_SYS(swapon), SCMP_SYS(swapoff), SCMP_SYS(acct), SCMP_SYS(syslog),
    SCMP_SYS(quotactl), SCMP_SYS(quotactl_fd), SCMP_SYS(iopl), SCMP_SYS(ioperm),
};

/* Calls whose arguments lie in memory, where a filter cannot see them. They seem absent, and
 * programs fall back on older calls. */
static const int absent[] = {
    SCMP_SYS(clone3), SCMP_SYS(openat2),
    SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
};
/* clang-format on */

/* Each would send a permitted connection's packets elsewhere, make it without connect, or turn the
 * socket into a kind that Landlock does not know. */
static const struct {
    int level, name;
} redirecting[] = {{SOL_IP, IP_OPTIONS},
                   {SOL_IPV6, IPV6_RTHDR},
                   {SOL_IPV6, IPV6_2292PKTOPTIONS},
                   {SOL_TCP, TCP_FASTOPEN_CONNECT},
                   {SOL_TCP, TCP_ULP}};

static uint32_t processor;
static scmp_filter_ctx filter;

static void check(int result)
{
    if (result < 0)
        errx(1, "cannot build the seccomp filter: %s", strerror(-result));
}

static void deny_unusual_sockets(void)
{
    for (unsigned family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            DENY(EAFNOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, family, 0));
    DENY(EAFNOSUPPORT, socket, SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
    DENY(EAFNOSUPPORT, socketpair, SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0));
    DENY(EPROTONOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0),
         SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE, 0));
    for (unsigned family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
        /* Among others SCTP, MPTCP and SMC, which Landlock's TCP rules do not cover. */
        DENY(EPROTONOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, family, 0),
             SCMP_A2(SCMP_CMP_GT, IPPROTO_UDP, 0));
        DENY(EPROTONOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, family, 0),
             SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, SOCK_SEQPACKET));
        DENY(EPROTONOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, family, 0),
             SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, SOCK_DCCP));
    }
}

static void deny_other_ways_to_connect(void)
{
    DENY(EOPNOTSUPP, sendto, HAS(3, MSG_FASTOPEN));
    DENY(EOPNOTSUPP, sendmsg, HAS(2, MSG_FASTOPEN));
    DENY(EOPNOTSUPP, sendmmsg, HAS(3, MSG_FASTOPEN));
    for (size_t i = 0; i < COUNT(redirecting); i++)
        DENY(ENOPROTOOPT, setsockopt, IS(1, redirecting[i].level), IS(2, redirecting[i].name));
}

static void add_calls(uint32_t action, const int *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check(seccomp_rule_add(filter, action, calls[i], 0));
}

static void add_rules(enum supervision supervision)
{
    add_calls(SCMP_ACT_ERRNO(EPERM), privileged, COUNT(privileged));
    add_calls(SCMP_ACT_ERRNO(ENOSYS), absent, COUNT(absent));
    DENY(EPERM, clone, HAS(0, CLONE_NEWUSER));
    DENY(EPERM, unshare, HAS(0, CLONE_NEWUSER));
    DENY(EPERM, prlimit64, IS(0, 1));
    DENY(EPERM, ioctl, IS(1, TIOCSTI));
    DENY(EPERM, ioctl, IS(1, TIOCLINUX));
    DENY(EPERM, ioctl, IS(1, TIOCSETD));
    deny_unusual_sockets();
    deny_other_ways_to_connect();
    add_calls(SCMP_ACT_NOTIFY, (int[]){SCMP_SYS(connect)}, 1);
    for (unsigned bit = S_ISGID; bit <= S_ISUID; bit <<= 1) {
        RULE(SCMP_ACT_NOTIFY, chmod, HAS(1, bit));
        RULE(SCMP_ACT_NOTIFY, fchmod, HAS(1, bit));
        RULE(SCMP_ACT_NOTIFY, fchmodat, HAS(2, bit));
    }
    if (supervision >= SUPERVISE_BINDING)
        add_calls(SCMP_ACT_NOTIFY, (int[]){SCMP_SYS(bind), SCMP_SYS(listen)}, 2);
    if (supervision >= SUPERVISE_ACCEPTING)
        add_calls(SCMP_ACT_NOTIFY, (int[]){SCMP_SYS(accept), SCMP_SYS(accept4)}, 2);
}

/* libseccomp has no rule for a range of calls, and cannot renumber a call that is newer than
 * itself. This goes in front of its program. */
static const struct sock_filter no_newer_calls[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OPEN_TREE_ATTR, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FCHMODAT2, 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, X32_CALLS, 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_REVIEWED_CALL, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

static void add_learning_rules(enum supervision supervision)
{
    static const int path_calls[] = {
#define CALL(name, ...) SCMP_SYS(name),
#define OLD_CALL CALL
#include "hardshim/jail/learn/path_calls.h"
    };
    add_rules(supervision);
    add_calls(SCMP_ACT_NOTIFY, path_calls, COUNT(path_calls));
}

/* mkdir ignores these bits, and open does unless it creates. libseccomp would drop these rules from
 * a filter that hands the same calls over for --learn, so they have their own. */
static void deny_new_set_id_files(enum supervision unused)
{
    (void)unused;
    for (unsigned bit = S_ISGID; bit <= S_ISUID; bit <<= 1) {
        DENY(EPERM, creat, HAS(1, bit));
        DENY(EPERM, mknod, HAS(1, bit));
        DENY(EPERM, mknodat, HAS(2, bit));
        DENY(EPERM, open, HAS(1, O_CREAT), HAS(2, bit));
        DENY(EPERM, openat, HAS(2, O_CREAT), HAS(3, bit));
        DENY(EPERM, open, HAS(1, TMPFILE_BIT), HAS(2, bit));
        DENY(EPERM, openat, HAS(2, TMPFILE_BIT), HAS(3, bit));
    }
}

/* With O_ASYNC a terminal signals its foreground job on the program's behalf. This is for kernels
 * whose Landlock cannot scope signals. */
static void deny_async(enum supervision unused)
{
    (void)unused;
    DENY(EPERM, fcntl, IS(1, F_SETFL), HAS(2, O_ASYNC));
    DENY(EPERM, ioctl, IS(1, FIOASYNC));
}

static void print_filter(void (*add)(enum supervision), enum supervision supervision)
{
    int file = memfd_create("filter", MFD_CLOEXEC);
    if (file < 0 || write(file, no_newer_calls, sizeof no_newer_calls) < 0)
        check(-errno);
    check((filter = seccomp_init(SCMP_ACT_ALLOW)) ? 0 : -ENOMEM);
    check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE));
    check(seccomp_arch_add(filter, processor));
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    add(supervision);
    check(seccomp_export_bpf(filter, file));
    seccomp_release(filter);

    struct sock_filter step;
    printf("{%zu, (struct sock_filter[]){\n", (size_t)lseek(file, 0, SEEK_END) / sizeof step);
    for (off_t at = 0; pread(file, &step, sizeof step, at) == sizeof step; at += sizeof step)
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    puts("}}");
    close(file);
}

int main(int argc, char **argv)
{
    processor = argc == 2 ? seccomp_arch_resolve_name(argv[1]) : 0;
    if (!processor)
        errx(1, "give a processor that libseccomp knows, such as x86_64");
    check(seccomp_api_set(API_WITH_NOTIFY)); /* whatever the kernel that builds us has */
    puts("#include \"hardshim/jail/init/init.h\"\n\nconst struct sock_fprog filters[] = {");
    for (enum supervision i = 0; i < 2 * SUPERVISIONS; i++) {
        print_filter(i < SUPERVISIONS ? add_rules : add_learning_rules, i % SUPERVISIONS);
        puts(",");
    }
    puts("};\n\nconst struct sock_fprog async_filter =");
    print_filter(deny_async, 0);
    puts(";\n\nconst struct sock_fprog set_id_filter =");
    print_filter(deny_new_set_id_files, 0);
    puts(";");
    return fflush(stdout) != 0;
}
