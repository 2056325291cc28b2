/* Root gives a program's privileges to new contents here, so both must come from the same file.
 *
 * 1. Only root can change the given path, which is checked before its links are resolved. The same
 *    holds for the resolved path, so that name is used from then on. Both must lead to one inode.
 * 2. Its contents and attributes are read through one descriptor.
 * 3. Just before the rename, the name must still lead to that inode, with the same ctime.
 */
#include "hardshim/host/wrapped/target.h"

#include "common/sys/kernel.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FIRST_USER_UID 1000
#define MAX_SIZE (1 << 30)
#define IMA_SIGNATURE 3

const char *target_path(const char *argument)
{
    const char *path = strchr(argument, '/') ? argument : program_find(argument);
    if (!path)
        die("cannot find %s in PATH: %m; give its path", quoted(argument));
    return path;
}

bool is_gone(const char *path)
{
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

struct target target_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        die("cannot find %s: %m; check the name", quoted(path));
    if (!S_ISREG(status.st_mode))
        die("%s is not a regular file; name a program", quoted(path));
    /* A program that is setuid to a system account necessarily belongs to that account. */
    uid_t owner = (status.st_mode & S_ISUID) && status.st_uid < FIRST_USER_UID ? status.st_uid : 0;
    require_safe_path(path, owner);

    /* A link in /proc, such as /proc/PID/root, may lead elsewhere than its text says. */
    struct target target = {.path = realpath(path, NULL)};
    if (!target.path)
        die("cannot resolve %s: %m", quoted(path));
    require_safe_path(keep((char *)target.path), owner);
    target.fd = open(target.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (target.fd < 0 || !program_inspect(target.fd, target.path, &target.program))
        die("cannot read %s: %m", quoted(target.path));
    if (target.program.status.st_dev != status.st_dev ||
        target.program.status.st_ino != status.st_ino)
        die("%s was replaced meanwhile, or is in another mount namespace; try again there",
            quoted(path));
    if (status.st_size > MAX_SIZE)
        die("%s is larger than 1 GiB; use 'hardshim enable --system' instead", quoted(path));
    target.contents = read_all(target.fd, target.path);
    if (!dry_run)
        drafts_remove(directory_of(target.path));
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
    static char ima[XATTR_SIZE_MAX];
    const char *name = quoted(target->path);
    struct statvfs mount;
    struct statx status;
    require_no_upgrade(target);
    if (statvfs(directory_of(target->path), &mount) != 0 ||
        statx(target->fd, "", AT_EMPTY_PATH, 0, &status) != 0)
        die("cannot examine %s: %m", name);
    if (mount.f_flag & ST_RDONLY)
        die("%s is on a read-only file system; remount it", name);
    if (status.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        die("%s is immutable or append-only; lift that with 'chattr -ia'", name);
    if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        die("%s is a mount point; name the file that is mounted there", name);
    if (fgetxattr(target->fd, "security.ima", ima, sizeof ima) > 0 && *ima == IMA_SIGNATURE)
        die("%s has an IMA signature, which a changed file would lose; use 'hardshim enable "
            "--system' instead",
            name);
}

void target_replace(const struct target *target, struct bytes contents)
{
    const struct stat *then = &target->program.status;
    const char *draft = draft_write(target->path, contents, target->fd, then);
    require_no_upgrade(target);
    /* A change of mode, owner, attributes or links moves the ctime too. */
    struct stat now;
    if (lstat(target->path, &now) != 0 || now.st_dev != then->st_dev ||
        now.st_ino != then->st_ino || now.st_mode != then->st_mode ||
        now.st_ctim.tv_sec != then->st_ctim.tv_sec || now.st_ctim.tv_nsec != then->st_ctim.tv_nsec)
        die("%s was changed meanwhile; try again", quoted(target->path));
    draft_commit(draft, target->path);
}
