/* Root's jail gets each system directory through an overlay that the user nobody has mounted.
 * overlayfs checks every access with the mounter's rights as well as the caller's, so the program
 * reads only what anyone may, whenever the file was made. Where no overlay can be mounted, the
 * directory is searched at launch, and what others may not read is hidden. */
#include "common/sys/kernel.h"
#include "hardshim/jail/mounts/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define OVERLAYS SPARE_DIRECTORY "/overlays"
#define MOUNT_POINTS SPARE_DIRECTORY "/mount-points" /* the lower layer of each overlay */

static bool has_spare_directory;
static struct strings overlaid;

static void enter_mount_namespace(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
        die("cannot make a mount namespace for root's jail: %m; run it as another user");
}

/* What the user nobody cannot reach needs no mount. A single file cannot be overlaid, so it is
 * bound if anyone may read it, and covered if not. */
static bool mount_overlay(const char *path, const char *lower)
{
    struct stat status;
    struct statvfs volume;
    const char *target = format(OVERLAYS "%s", path);
    int fd = open(path, O_PATH);
    if (fd < 0 || fstat(fd, &status) != 0 || fstatvfs(fd, &volume) != 0)
        return errno == EACCES || errno == ENOENT;
    if (!S_ISDIR(status.st_mode))
        return mount(status.st_mode & S_IROTH ? path : "/dev/null", target, NULL, MS_BIND, NULL) ==
               0;
    return mount("overlay", target, "overlay", MS_RDONLY | (volume.f_flag & ST_NOEXEC),
                 format("lowerdir=/proc/self/fd/%d:%s", fd, lower)) == 0;
}

/* A change of the file system uid drops the capabilities that override a file's mode, and keeps the
 * one to mount. An overlay leaves out the mounts below its directory, so each gets its own. */
static bool mount_overlays_as_nobody(const char *directory)
{
    umask(022);
    create_path(format(OVERLAYS "%s", directory), true);
    const char *empty = create_path(SPARE_DIRECTORY "/empty", true);
    const char *lower = create_path(format(MOUNT_POINTS "%s", directory), true);
    for (const struct share *at = policy.shares; at; at = at->next)
        if (path_is_under(at->target, directory) && access(at->target, F_OK) != 0)
            create_path(format(MOUNT_POINTS "%s", at->target), S_ISDIR(mode_of(at->source)));
    FILE *table = setmntent("/proc/self/mounts", "r");
    setfsgid(NOBODY);
    setfsuid(NOBODY);
    bool works = table && setgroups(0, NULL) == 0 && setfsuid(NOBODY) == NOBODY &&
                 setfsgid(NOBODY) == NOBODY && prctl(PR_GET_SECUREBITS) == 0 &&
                 mount_overlay(directory, lower);
    for (const struct mntent *entry; works && (entry = getmntent(table));)
        if (path_is_under(entry->mnt_dir, directory) && strcmp(entry->mnt_dir, directory) != 0)
            works = mount_overlay(entry->mnt_dir, empty);
    return works;
}

const char *root_source_of(const char *directory)
{
    return strings_have(&overlaid, directory) ? format(OVERLAYS "%s", directory) : directory;
}

static bool is_private(const FTSENT *entry)
{
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS)
        return false;
    mode_t mode = entry->fts_statp->st_mode;
    return (mode & (S_IRUSR | S_IRGRP)) &&
           (!(mode & S_IROTH) || (S_ISDIR(mode) && !(mode & S_IXOTH)));
}

/* What is shared is meant to be seen. In /proc, what belongs to a process or to the network is
 * different in the jail, and is the jail's own. */
static bool is_exempt(const char *path)
{
    if (!path_is_under(path, "/proc"))
        return view_has_share_over(path);
    return matches_glob(
        "@(/proc/[0-9]*|/proc/sys/net|/proc/sys/fs/binfmt_misc|" SPARE_DIRECTORY ")", path);
}

void root_find_private(const char *directory, struct strings *found)
{
    FTS *tree = walk_tree(directory, 0);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        bool is_skipped = is_exempt(entry->fts_path);
        if (is_skipped || is_private(entry))
            fts_set(tree, entry, FTS_SKIP);
        if (!is_skipped && is_private(entry))
            strings_add(found, entry->fts_path);
    }
    fts_close(tree);
}

/* The overlay would deny the way to a share below a root-only directory. Hiding that directory puts
 * an empty one, which anyone may search, in its place. */
static void hide_private_parents_of_shares(const char *directory)
{
    for (const struct share *at = policy.shares; at; at = at->next)
        for (const char *slash = at->target;
             path_is_under(at->target, directory) && (slash = strchr(slash + 1, '/'));) {
            const char *parent = format("%.*s", (int)(slash - at->target), at->target);
            if (!view_has_share_over(parent) && !view_hides(parent) && mode_of(parent) &&
                !(mode_of(parent) & S_IXOTH))
                paths_add_with_aliases(&policy.hidden, parent);
        }
}

static void restrict_directory(const char *directory)
{
    struct stat status, usr;
    if (view_has_share_over(directory) || lstat(directory, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return;
    /* The root of a user namespace, as under "unshare -r", is a plain user to the machine. */
    if (status.st_uid != 0 && stat("/usr", &usr) == 0 && usr.st_uid != 0)
        return;
    pid_t child = has_spare_directory ? fork() : -1;
    if (child == 0)
        _exit(!mount_overlays_as_nobody(directory));
    int result;
    if (child > 0 && waitpid(child, &result, 0) == child && result == 0) {
        strings_add(&overlaid, directory);
        hide_private_parents_of_shares(directory);
    } else {
        root_find_private(directory, &policy.hidden);
    }
}

void root_restrict(void)
{
    enter_mount_namespace();
    has_spare_directory = mount("tmpfs", SPARE_DIRECTORY, "tmpfs", 0, NULL) == 0;
    for (const char *const *directory = system_directories; *directory; directory++)
        restrict_directory(*directory);
}

/* Root owns /dev/null and the terminals, and needs no capability to change their modes. A device
 * on a read-only mount can still be written. */
void root_make_devices_read_only(void)
{
    struct mount_attributes read_only = {.set = MOUNT_READ_ONLY};
    enter_mount_namespace();
    if (syscall(SYS_mount_setattr, AT_FDCWD, "/dev", AT_RECURSIVE, &read_only, sizeof read_only))
        die("cannot make /dev read-only for root's jail: %m; run it as another user");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        char path[PATH_MAX] = "";
        struct stat old, new;
        if (fstat(fd, &old) != 0 || !S_ISCHR(old.st_mode) ||
            readlink(format("/proc/self/fd/%d", fd), path, sizeof path - 1) < 0 ||
            stat(path, &new) != 0 || new.st_dev != old.st_dev || new.st_ino != old.st_ino ||
            strcmp(basename(path), "ptmx") == 0)
            continue;
        int again = open(path, fcntl(fd, F_GETFL) | O_NOCTTY | O_CLOEXEC);
        if (again < 0 || dup2(again, fd) < 0)
            die("cannot open %s again for root's jail: %m", quoted(path));
    }
}
