#include "hardshim/race/decoy.h"

#include "hardshim/host/proc.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534
#define DECOY "decoy"

/* O_PATH descriptors, by which an entry can be found after the command has renamed it: the decoy's
 * directory, the link, and the decoy once it has taken the link's place. */
static int decoy_directory = -1, link_fd = -1, moved_decoy = -1;
static const char *planted_at;
static const struct file_call *owner;
static struct stat as_planted; /* zero while the link dangles */

static int pin(int directory, const char *name)
{
    return openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* Where a pinned entry is now: returns its directory, or -1. Another user may swap a directory on
 * the way, so the caller must go on from that descriptor. */
static int locate(int pinned, const char **path)
{
    struct stat ours, there;
    *path = proc_link(getpid(), format("fd/%d", pinned));
    if (**path != '/')
        return -1;
    int directory = open(dirname(format("%s", *path)), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 ||
        (fstat(pinned, &ours) == 0 &&
         fstatat(directory, strrchr(*path, '/') + 1, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
         ours.st_dev == there.st_dev && ours.st_ino == there.st_ino))
        return directory;
    close(directory);
    return -1;
}

static void release(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void remove_pinned(int *pinned, int flags)
{
    const char *path;
    int directory = locate(*pinned, &path);
    if (directory >= 0 && unlinkat(directory, strrchr(path, '/') + 1, flags) != 0)
        say("warning: cannot remove %s: %m; look at it, and remove it yourself", quoted(path));
    release(&directory);
    release(pinned);
}

/* The decoy must be on the link's mount. This rename always fails, but with EXDEV only if the two
 * directories are on different mounts. */
static char *make_directory(const struct target *target)
{
    bool is_on_mount_of_tmp =
        rename("/tmp/.", format("%s/.", target->directory)) != 0 && errno != EXDEV;
    char *name = format("%s/hardshim-race.XXXXXX", is_on_mount_of_tmp ? "/tmp" : target->directory);
    return mkdtemp(name) && (decoy_directory = pin(AT_FDCWD, name)) >= 0 ? name : NULL;
}

static bool make_decoy(const struct file_call *call)
{
    static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    mode_t mode = call->mode & ACCESSPERMS;
    as_planted = (struct stat){0};
    if ((call->flags & O_CREAT) && call_follows(call))
        return true;
    int error = call->use == USE_MKDIR ? mkdirat(decoy_directory, DECOY, mode)
                                       : mknodat(decoy_directory, DECOY, S_IFREG | mode, 0);
    return !error && utimensat(decoy_directory, DECOY, long_ago, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstatat(decoy_directory, DECOY, &as_planted, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool make_link(const char *decoy)
{
    char target[PATH_MAX] = "";
    if (symlink(decoy, planted_at) != 0 || (link_fd = pin(AT_FDCWD, planted_at)) < 0)
        return false;
    if (readlinkat(link_fd, "", target, sizeof target - 1) > 0 && strcmp(target, decoy) == 0)
        return true;
    release(&link_fd);
    errno = EEXIST;
    return false;
}

bool decoy_plant(const struct target *target, const struct file_call *call, bool foreign)
{
    release(&moved_decoy);
    planted_at = format("%s", target->name);
    call_act_as(owner = call);
    const char *directory = make_directory(target);
    bool made = directory && make_decoy(call) && make_link(format("%s/" DECOY, directory));
    int error = errno;
    call_act_as(NULL);
    if (!made)
        decoy_unplant();
    else if (foreign && geteuid() == 0 && fchownat(link_fd, "", NOBODY, NOBODY, AT_EMPTY_PATH) != 0)
        say("warning: the link at %s stays one that the guard trusts: %m", quoted(planted_at));
    errno = error;
    return made;
}

bool decoy_changed(void)
{
    struct stat now;
    return link_fd >= 0 && fstatat(decoy_directory, DECOY, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           (now.st_ino != as_planted.st_ino || now.st_mtime != as_planted.st_mtime ||
            now.st_mode != as_planted.st_mode || now.st_uid != as_planted.st_uid);
}

bool decoy_is(const struct target *target)
{
    return link_fd >= 0 && target->exists && S_ISREG(as_planted.st_mode) &&
           target->inode.number == as_planted.st_ino && target->inode.device == as_planted.st_dev;
}

/* If a changed decoy cannot be moved, it stays, and the warning about its directory tells where. */
void decoy_unplant(void)
{
    const char *path;
    bool changed = decoy_changed();
    int directory = locate(link_fd, &path);
    remove_pinned(&link_fd, 0);
    call_act_as(owner);
    if (changed && directory >= 0) {
        moved_decoy = pin(decoy_directory, DECOY);
        renameat(decoy_directory, DECOY, directory, strrchr(path, '/') + 1);
    } else if (decoy_directory >= 0) {
        unlinkat(decoy_directory, DECOY, S_ISDIR(as_planted.st_mode) ? AT_REMOVEDIR : 0);
    }
    remove_pinned(&decoy_directory, AT_REMOVEDIR);
    call_act_as(NULL);
    release(&directory);
}

void decoy_discard(void)
{
    const char *path;
    int directory = locate(moved_decoy, &path);
    if (directory >= 0 && strcmp(path, planted_at) == 0 && !S_ISDIR(as_planted.st_mode))
        remove_pinned(&moved_decoy, 0);
    release(&directory);
}
