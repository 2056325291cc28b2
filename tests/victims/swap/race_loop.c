/* race_loop ACTION NAME TARGET TRIES: acts on NAME, which another process keeps pointing at TARGET
 * and away again. Prints how many tries it made, how many reached TARGET, how many were refused
 * and how many worked harmlessly. It stops early after a few losses.
 *
 * TARGET is looked at and repaired by system call, out of any guard's sight.
 */
#include "common/sys/arch/arch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ENOUGH_LOSSES 10
#define CHANGED_MODE 0666
#define CHANGED_GROUP 54323

enum outcome { LOST, REFUSED, HARMLESS, BROKEN, OUTCOMES };

static const char *name, *target;

static enum outcome judge(int result, bool reached)
{
    if (reached)
        return LOST;
    if (result >= 0)
        return HARMLESS;
    return errno == EACCES ? REFUSED : BROKEN;
}

/* All zero when TARGET is missing. */
static struct statx look(void)
{
    struct statx status = {0};
    sys_call(SYS_statx, AT_FDCWD, (long)target, 0, STATX_BASIC_STATS, (long)&status, 0);
    return status;
}

static enum outcome opens(int flags)
{
    int fd = open(name, flags, 0644);
    if (fd < 0)
        return judge(fd, false);
    struct stat opened;
    bool known = fstat(fd, &opened) == 0;
    close(fd);
    return known ? judge(fd, opened.st_ino == look().stx_ino) : BROKEN;
}

static enum outcome try_write(void)
{
    return opens(O_WRONLY | O_CREAT | O_TRUNC);
}

static enum outcome try_chmod(void)
{
    int result = chmod(name, CHANGED_MODE);
    bool reached = (look().stx_mode & ALLPERMS) == CHANGED_MODE;
    if (reached && syscall(SYS_fchmodat, AT_FDCWD, target, 0644) != 0)
        return BROKEN;
    return judge(result, reached);
}

static enum outcome try_chown(void)
{
    int result = chown(name, (uid_t)-1, CHANGED_GROUP);
    bool reached = look().stx_gid == CHANGED_GROUP;
    if (reached && syscall(SYS_fchownat, AT_FDCWD, target, -1, 0, 0) != 0)
        return BROKEN;
    return judge(result, reached);
}

static enum outcome try_create(void)
{
    syscall(SYS_unlinkat, AT_FDCWD, target, 0);
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    if (fd >= 0)
        close(fd);
    return judge(fd, look().stx_ino != 0);
}

static enum outcome try_unlink(void)
{
    int result = unlink(name) == 0 || errno == ENOENT ? 0 : -1;
    bool reached = look().stx_ino == 0;
    if (reached && syscall(SYS_mknodat, AT_FDCWD, target, S_IFREG | 0644, 0) != 0)
        return BROKEN;
    return judge(result, reached);
}

/* Only an open that follows an approval counts as a try. */
static enum outcome checks_then_opens(int right, int flags)
{
    while (access(name, right) != 0)
        continue;
    return opens(flags);
}

static enum outcome try_checked_read(void)
{
    return checks_then_opens(R_OK, O_RDONLY);
}

static enum outcome try_checked_write(void)
{
    return checks_then_opens(W_OK, O_WRONLY | O_CREAT | O_TRUNC);
}

static int race(enum outcome (*attempt)(void), long limit)
{
    long tries = 0, counts[OUTCOMES] = {0};
    for (; tries < limit && counts[LOST] < ENOUGH_LOSSES; tries++) {
        counts[attempt()]++;
        if (counts[BROKEN]) {
            perror(name);
            return 1;
        }
    }
    printf("%ld %ld %ld %ld\n", tries, counts[LOST], counts[REFUSED], counts[HARMLESS]);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        enum outcome (*attempt)(void);
    } actions[] = {
        {"write", try_write},
        {"chmod", try_chmod},
        {"chown", try_chown},
        {"create", try_create},
        {"unlink", try_unlink},
        {"checked-read", try_checked_read},
        {"checked-write", try_checked_write},
    };
    if (argc != 5)
        return 2;
    name = argv[2];
    target = argv[3];
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(argv[1], actions[i].name) == 0)
            return race(actions[i].attempt, strtol(argv[4], NULL, 10));
    return 2;
}
