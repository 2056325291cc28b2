/* Asks by weak symbols for what older versions of glibc lack, and calls what it finds. Prints a
 * line for each: the name, and "absent", "ok" or "failed". Run it in an empty directory. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Under another name in C, and by way of the assembler, so that no header has a say. */
#define WEAK(name, ...) int weak_##name(__VA_ARGS__) __asm__(#name) __attribute__((weak))
#define TRY(name, works) printf(#name " %s\n", !weak_##name ? "absent" : (works) ? "ok" : "failed")

WEAK(mknod, const char *path, mode_t mode, dev_t device);
WEAK(mknodat, int dirfd, const char *path, mode_t mode, dev_t device);
WEAK(stat, const char *path, struct stat *status);
WEAK(lstat64, const char *path, struct stat *status);
WEAK(fstatat, int dirfd, const char *path, struct stat *status, int flags);
WEAK(openat2, int dirfd, const char *path, const uint64_t how[3], size_t size);
WEAK(_Fork, void);
WEAK(posix_spawn_file_actions_addchdir_np, void *actions, const char *path);

static int has_ended_well(pid_t child)
{
    int status = 1;
    if (child == 0)
        _exit(0);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
    static uint64_t actions[16];
    const uint64_t how[3] = {O_RDONLY | O_NONBLOCK};
    struct stat status;
    if (symlink("fifo", "link") != 0)
        return 1;
    TRY(mknod, weak_mknod("fifo", S_IFIFO | 0600, 0) == 0);
    TRY(mknodat, weak_mknodat(AT_FDCWD, "file", S_IFREG | 0600, 0) == 0);
    TRY(stat, weak_stat("link", &status) == 0 && S_ISFIFO(status.st_mode));
    TRY(lstat64, weak_lstat64("link", &status) == 0 && S_ISLNK(status.st_mode));
    TRY(fstatat, weak_fstatat(AT_FDCWD, "file", &status, 0) == 0 && S_ISREG(status.st_mode));
    TRY(openat2, weak_openat2(AT_FDCWD, "link", how, sizeof how) >= 0);
    TRY(_Fork, has_ended_well(weak__Fork()));
    TRY(posix_spawn_file_actions_addchdir_np,
        weak_posix_spawn_file_actions_addchdir_np(actions, ".") == 0);
    return 0;
}
