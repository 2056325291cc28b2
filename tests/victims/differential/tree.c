/* The scratch tree. Everything here is done by raw system calls, as root. */
#include "differential.h"

#include <dirent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#define LONG_PAST 100000 /* only a call under test sets such a time */

void require(bool success, const char *what)
{
    if (!success) {
        printf("%s: %s\n", what, strerror(errno));
        exit(2);
    }
}

/* No random path can leave the chroot: none names /proc or /etc, and no descriptor leads outside.
 */
void tree_enter_jail(const char *directory)
{
    require(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0 &&
                mount("", directory, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755") == 0 &&
                RAW(chroot, directory) == 0 && RAW(chdir, "/") == 0,
            "entering a private tmpfs");
    umask(0);
    require(RAW(mkdirat, AT_FDCWD, "proc", 0755) == 0 && RAW(mkdirat, AT_FDCWD, "dev", 0755) == 0 &&
                mount("", "proc", "proc", MS_RDONLY, "") == 0 &&
                mount("", "dev", "tmpfs", 0, "mode=755") == 0 &&
                RAW(mknodat, AT_FDCWD, "dev/null", S_IFCHR | 0666, (long)makedev(1, 3)) == 0 &&
                mount("", "dev", "", MS_REMOUNT | MS_RDONLY, "") == 0,
            "making /proc and /dev");
    accounts_write();
    RAW(close_range, FIRST_FD, ~0U, 0);
    require(dup2((int)RAW(openat, AT_FDCWD, "/dev/null", O_RDONLY), STDIN_FILENO) == 0, "stdin");
    close(FIRST_FD);
}

static long plant(const struct step *step)
{
    int dirfd = step->first.dirfd;
    const char *path = step->first.path;
    if (step->action == PLANT_DIRECTORY)
        return RAW(mkdirat, dirfd, path, step->mode);
    if (step->action == PLANT_LINK)
        return RAW(symlinkat, step->second.path, dirfd, path);
    if (step->action == HARD_LINK)
        return RAW(linkat, AT_FDCWD, step->second.path, dirfd, path, 0);
    long fd = RAW(openat, dirfd, path, O_WRONLY | O_CREAT | O_EXCL, step->mode);
    if (fd < 0)
        return fd;
    require(ftruncate((int)fd, 8) == 0, "ftruncate");
    return close((int)fd);
}

void tree_attack(const struct step *step)
{
    int dirfd = step->first.dirfd;
    const char *path = step->first.path;
    if (step->action == MOVE) {
        /* TOP itself stays, so that tmpnam works. */
        if (strpbrk(step->second.path, "abcd") && strpbrk(path, "abcd") &&
            RAW(renameat2, AT_FDCWD, step->second.path, dirfd, path, RENAME_EXCHANGE) != 0)
            RAW(renameat2, AT_FDCWD, step->second.path, dirfd, path, 0);
    } else if (step->action == DELETE) {
        if (RAW(unlinkat, dirfd, path, 0) != 0)
            RAW(unlinkat, dirfd, path, AT_REMOVEDIR);
    } else {
        bool made = plant(step) == 0 ||
                    (errno == EEXIST && RAW(unlinkat, dirfd, path, 0) == 0 && plant(step) == 0);
        if (made && step->action != HARD_LINK && step->owner)
            RAW(fchownat, dirfd, path, step->owner, step->owner, AT_SYMLINK_NOFOLLOW);
    }
}

static uint64_t stir(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ (digest >> 29);
}

static uint64_t stir_text(uint64_t digest, const char *text, long length)
{
    for (long i = 0; i < length; i++)
        digest = stir(digest, (unsigned char)text[i]);
    return digest;
}

uint64_t file_digest(const struct stat *file)
{
    uint64_t digest = stir(stir(stir(file->st_mode, file->st_uid), file->st_gid), file->st_nlink);
    digest = stir(digest, (uint64_t)file->st_size);
    if (file->st_mtime < LONG_PAST)
        digest = stir(stir(digest, (uint64_t)file->st_mtime), (uint64_t)file->st_mtim.tv_nsec);
    return digest;
}

static uint64_t clear_directory(int directory);

/* NOLINTNEXTLINE(misc-no-recursion) */
static uint64_t clear_entry(int directory, const char *name)
{
    struct statx extended;
    char text[PATH_SIZE];
    require(RAW(statx, directory, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &extended) == 0,
            name);
    struct stat file = {.st_mode = extended.stx_mode,
                        .st_uid = extended.stx_uid,
                        .st_gid = extended.stx_gid,
                        .st_nlink = extended.stx_nlink,
                        .st_size = (off_t)extended.stx_size,
                        .st_mtim = {extended.stx_mtime.tv_sec, extended.stx_mtime.tv_nsec}};
    uint64_t digest = stir_text(file_digest(&file), name, (long)strlen(name));
    if (S_ISLNK(file.st_mode))
        digest = stir_text(digest, text, readlinkat(directory, name, text, sizeof text));
    if (S_ISDIR(file.st_mode) || S_ISREG(file.st_mode)) {
        int fd = (int)RAW(openat, directory, name, O_RDONLY);
        digest = stir_text(digest, text, RAW(flistxattr, fd, text, sizeof text));
        digest = S_ISDIR(file.st_mode) ? stir(digest, clear_directory(fd))
                                       : stir_text(digest, text, read(fd, text, 32));
        close(fd);
    }
    require(RAW(unlinkat, directory, name, S_ISDIR(file.st_mode) ? AT_REMOVEDIR : 0) == 0, name);
    return digest;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static uint64_t clear_directory(int directory)
{
    _Alignas(struct dirent64) char entries[4096];
    uint64_t digest = 0;
    long size = getdents64(directory, entries, sizeof entries);
    for (long at = 0; at < size;) {
        const struct dirent64 *entry = (void *)(entries + at);
        const char *name = entry->d_name;
        if (name[0] != '.' && strcmp(name, "proc") != 0 && strcmp(name, "dev") != 0 &&
            strcmp(name, "etc") != 0)
            digest += clear_entry(directory, name);
        at += entry->d_reclen;
    }
    return digest;
}

/* The digest covers the open descriptors too. The root is left as it was at the start. */
uint64_t tree_digest_and_clear(void)
{
    struct stat file;
    int root = (int)RAW(openat, AT_FDCWD, "/", O_RDONLY);
    require(fstat(root, &file) == 0 && RAW(fchdir, root) == 0, "/");
    uint64_t digest = stir(stir(file_digest(&file), (uint64_t)root), clear_directory(root));
    digest = stir(digest, (uint64_t)RAW(fremovexattr, root, "user.mark"));
    require(fchown(root, 0, 0) == 0 && fchmod(root, 0755) == 0 && futimens(root, NULL) == 0, "/");
    RAW(close_range, FIRST_FD, ~0U, 0);
    return digest;
}
