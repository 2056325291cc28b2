/* A file needs a name before it can be renamed, and it must be set-id by then. So the new file is
 * made in a directory beside the program that only root can enter: a kill leaves nothing that
 * anyone else could run. */
#include "hardshim/host/wrapped/target.h"

#include "common/sys/kernel.h"
#include "hardshim/host/wrapped/attributes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/safe_path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define STAGED "new"
#define FIRST_USER_UID 1000

static const char *stage;

bool is_gone(const char *path)
{
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

const char *target_path(const char *argument)
{
    const char *path = strchr(argument, '/') ? argument : program_find(argument);
    if (!path)
        die("cannot find %s in PATH: %m; give its path", quoted(argument));
    return path;
}

/* A program that runs as a system account has to belong to it. */
static uid_t accepted_owner(const struct stat *status)
{
    bool runs_as_system_account = (status->st_mode & S_ISUID) && status->st_uid < FIRST_USER_UID;
    return runs_as_system_account ? status->st_uid : 0;
}

struct target target_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        die("cannot find %s: %m; check the name", quoted(path));
    if (!S_ISREG(status.st_mode))
        die("%s is not a regular file; name a program", quoted(path));
    require_safe_path(path, accepted_owner(&status));

    struct target target = {.path = keep(realpath(path, NULL))};
    const char *name = basename(target.path);
    target.directory = format("%.*s", (int)(name - target.path), target.path);
    target.directory_fd = open(target.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target.directory_fd < 0)
        die("cannot open %s: %m", quoted(target.directory));
    target.fd = openat(target.directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (target.fd < 0 || !program_inspect(target.fd, target.path, &target.program))
        die("cannot read %s: %m", quoted(target.path));
    if (target.program.status.st_dev != status.st_dev ||
        target.program.status.st_ino != status.st_ino)
        die("%s was replaced meanwhile; try again", quoted(target.path));
    target.image = image_read(target.fd, target.path);
    return target;
}

/* dpkg writes NAME.dpkg-new well before it renames that over NAME. */
static void require_no_upgrade(const struct target *target)
{
    const char *incoming = format("%s.dpkg-new", target->path);
    struct stat status;
    if (lstat(incoming, &status) == 0 && status.st_uid == 0)
        die("dpkg is replacing %s; try again when it has finished, or delete a stale %s",
            quoted(target->path), quoted(incoming));
}

void target_require_replaceable(const struct target *target)
{
    struct statvfs mount;
    struct statx status;
    require_no_upgrade(target);
    if (fstatvfs(target->directory_fd, &mount) == 0 && (mount.f_flag & ST_RDONLY))
        die("%s is on a read-only file system; remount it", quoted(target->path));
    if (statx(target->fd, "", AT_EMPTY_PATH, 0, &status) != 0)
        die("cannot examine %s: %m", quoted(target->path));
    if (status.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        die("%s is immutable or append-only; lift that with 'chattr -ia'", quoted(target->path));
    if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        die("%s is a mount point; name the file that is mounted there", quoted(target->path));
    if (attributes_have_signature(target->fd))
        die("%s has an IMA signature, which a changed file would lose; use 'hardshim enable "
            "--system' instead",
            quoted(target->path));
}

/* A change of mode, owner, attributes or links moves the ctime too. */
static void require_unchanged(const struct target *target)
{
    const struct stat *then = &target->program.status;
    struct stat now;
    require_no_upgrade(target);
    if (fstatat(target->directory_fd, basename(target->path), &now, AT_SYMLINK_NOFOLLOW) != 0 ||
        now.st_dev != then->st_dev || now.st_ino != then->st_ino || now.st_mode != then->st_mode ||
        now.st_ctim.tv_sec != then->st_ctim.tv_sec || now.st_ctim.tv_nsec != then->st_ctim.tv_nsec)
        die("%s was changed meanwhile; try again", quoted(target->path));
}

static void remove_stage(const char *path)
{
    unlink(format("%s/" STAGED, path));
    rmdir(path);
}

static void remove_own_stage(void)
{
    if (stage)
        remove_stage(stage);
    stage = NULL;
}

void target_sweep(const struct target *target)
{
    DIR *directory = opendir(target->directory);
    if (!directory)
        die("cannot list %s: %m", quoted(target->directory));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct stat status;
        if (fnmatch(STAGE "??????", entry->d_name, 0) == 0 &&
            fstatat(target->directory_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(status.st_mode) && status.st_uid == 0)
            remove_stage(format("%s%s", target->directory, entry->d_name));
    }
    closedir(directory);
}

void target_replace(const struct target *target, struct image contents)
{
    atexit(remove_own_stage);
    stage = mkdtemp(format("%s" STAGE "XXXXXX", target->directory));
    if (!stage)
        die("cannot write in %s: %m; the program is unchanged", quoted(target->directory));
    const char *staged = format("%s/" STAGED, stage);
    int fd = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !image_write(contents, fd))
        die("cannot write in %s: %m; the program is unchanged", quoted(target->directory));
    attributes_copy(target->fd, &target->program.status, fd, target->path);
    /* A file that is open for writing cannot be executed. */
    if (fsync(fd) != 0 || close(fd) != 0)
        die("cannot write in %s: %m; the program is unchanged", quoted(target->directory));
    require_unchanged(target);
    if (renameat(AT_FDCWD, staged, target->directory_fd, basename(target->path)) != 0)
        die("cannot replace %s: %m; it is unchanged", quoted(target->path));
    remove_own_stage();
    if (fsync(target->directory_fd) != 0)
        die("cannot save %s: %m; check its file system", quoted(target->directory));
}
