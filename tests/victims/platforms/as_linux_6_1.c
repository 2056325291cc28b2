/* as_linux_6_1 PROGRAM...
 *
 * Runs a program under a seccomp filter that fails every system call newer than Linux 6.1.
 */
#include "filter.h"

#include <errno.h>
#include <unistd.h>

/* set_mempolicy_home_node. New calls have the same number on every processor. */
#define LAST_CALL 450

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (argc < 2 || !install_filter(rules, sizeof rules / sizeof *rules))
        return 125;
    execvp(argv[1], argv + 1);
    return 127;
}
