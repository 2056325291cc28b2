/* Even through a read-only descriptor, a file's owner can change its mode, ACL and times, and
 * before Linux 6.2 truncate it. A read-only mount stops all of that, so the jail gets the file
 * opened again through one. Where that fails it gets a pipe, as it does when our own input is one.
 */
#include "common/sys/kernel.h"
#include "hardshim/host/proc.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/util/input.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int reopened = -1;

static bool could_be_changed(const struct stat *file)
{
    return (S_ISREG(file->st_mode) || S_ISBLK(file->st_mode)) && file->st_nlink > 0 &&
           (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY &&
           (file->st_uid == geteuid() || eaccess("/proc/self/fd/0", W_OK) == 0);
}

/* This runs in a child that has its own mounts but shares our descriptors. The one of its namespace
 * is left open, since the file would lose its name with that. */
static bool reopen_read_only(const char *path, const struct stat *file)
{
    struct mount_attributes read_only = {.set = MOUNT_READ_ONLY};
    struct stat status;
    if (syscall(SYS_mount_setattr, AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof read_only) != 0)
        return false;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino && fcntl(fd, F_SETFL, 0) == 0 &&
           lseek(fd, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET) >= 0 &&
           open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) >= 0 &&
           dup3(fd, reopened, O_CLOEXEC) >= 0;
}

int stdin_open(void)
{
    struct stat file;
    if (fstat(STDIN_FILENO, &file) != 0 || !could_be_changed(&file))
        return input_open();
    const char *path = proc_link(getpid(), "fd/0");
    long flags = SIGCHLD | CLONE_FILES | CLONE_NEWNS | (geteuid() == 0 ? 0 : CLONE_NEWUSER);
    reopened = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0); /* a number for the child to fill */
    pid_t child = (pid_t)syscall(SYS_clone, flags, 0, 0, 0, 0);
    if (child == 0)
        _exit(!reopen_read_only(path, &file));
    int status;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return reopened;
    reopened = -1;
    return input_open_any();
}

void stdin_finish(void)
{
    if (reopened >= 0)
        lseek(STDIN_FILENO, lseek(reopened, 0, SEEK_CUR), SEEK_SET);
    input_finish();
}
