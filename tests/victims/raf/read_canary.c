/* read_canary [stopped]: prints whether the command's reader finds a waiting child's canary.
 * With "stopped" the child has no robust list, which leaves only ptrace. */
#include "hardshim/status/canary.h"
#include "victim.h"

#include <linux/futex.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
    int ends[2];
    uintptr_t mark;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (argc > 1 && strcmp(argv[1], "stopped") == 0)
            REQUIRE(syscall(SYS_set_robust_list, NULL, sizeof(struct robust_list_head)) == 0);
        close(ends[0]);
        mark = canary_mark();
        REQUIRE(write(ends[1], &mark, sizeof mark) == sizeof mark);
        _exit(read(ends[1], &mark, 1) != 0);
    }
    uint64_t canary;
    REQUIRE(read(ends[0], &mark, sizeof mark) == sizeof mark);
    REQUIRE(canary_read(child, &canary) == 0 && canary == (uintptr_t)~mark);
    say(STDOUT_FILENO, verdict(mark));
    close(ends[0]);
    return status_of(child);
}
