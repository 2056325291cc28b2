#include "hardshim/race/decoy.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534
#define DECOY "decoy"

/* These pin their entries, so that a rename cannot hide them, nor an inode number be reused. */
static int home = -1, planted = -1, settled = -1;
static const char *planted_at;
static const struct file_call *owner;
static struct stat pristine; /* zero while the link dangles */

/* A process that has dropped root must not have us act for it. */
static void act_as(const struct file_call *call)
{
    setfsgid(call ? call->gid : getegid());
    setfsuid(call ? call->uid : geteuid());
}

static int pin(int directory, const char *name)
{
    return openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* Where a pinned entry is now: returns its directory, or -1. Another user may swap a directory on
 * the way, so the caller must go on from that descriptor. */
static int locate(int pinned, const char **path)
{
    char text[PATH_MAX] = "";
    struct stat ours, there;
    if (pinned < 0 || readlink(format("/proc/self/fd/%d", pinned), text, sizeof text - 1) <= 0)
        return -1;
    *path = format("%s", text);
    int directory = open(dirname(text), O_PATH | O_DIRECTORY | O_CLOEXEC);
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

/* The kernel compares mounts before it looks for a name. */
static char *make_home(const struct target *target)
{
    bool is_with_tmp = rename("/tmp/.", format("%s/.", target->directory)) != 0 && errno != EXDEV;
    char *name = format("%s/hardshim-race.XXXXXX", is_with_tmp ? "/tmp" : target->directory);
    return mkdtemp(name) && (home = pin(AT_FDCWD, name)) >= 0 ? name : NULL;
}

static bool make_decoy(const struct file_call *call)
{
    static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    mode_t mode = call->mode & ACCESSPERMS;
    pristine = (struct stat){0};
    if ((call->flags & O_CREAT) && call_follows(call))
        return true;
    int error = call->use == USE_MKDIR ? mkdirat(home, DECOY, mode)
                                       : mknodat(home, DECOY, S_IFREG | mode, 0);
    return !error && utimensat(home, DECOY, long_ago, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstatat(home, DECOY, &pristine, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool make_link(const char *decoy)
{
    char target[PATH_MAX] = "";
    if (symlink(decoy, planted_at) != 0 || (planted = pin(AT_FDCWD, planted_at)) < 0)
        return false;
    if (readlinkat(planted, "", target, sizeof target - 1) > 0 && strcmp(target, decoy) == 0)
        return true;
    release(&planted);
    errno = EEXIST;
    return false;
}

bool decoy_plant(const struct target *target, const struct file_call *call, bool foreign)
{
    release(&settled);
    planted_at = format("%s", target->name);
    act_as(owner = call);
    const char *directory = make_home(target);
    bool made = directory && make_decoy(call) && make_link(format("%s/" DECOY, directory));
    int error = errno;
    act_as(NULL);
    if (!made)
        decoy_unplant();
    else if (foreign && geteuid() == 0 && fchownat(planted, "", NOBODY, NOBODY, AT_EMPTY_PATH) != 0)
        say("warning: the link at %s stays one that the guard trusts: %m", quoted(planted_at));
    errno = error;
    return made;
}

bool decoy_changed(void)
{
    struct stat now;
    return planted >= 0 && fstatat(home, DECOY, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           (now.st_ino != pristine.st_ino || now.st_mtime != pristine.st_mtime ||
            now.st_mode != pristine.st_mode || now.st_uid != pristine.st_uid);
}

bool decoy_is(const struct target *target)
{
    return planted >= 0 && target->exists && S_ISREG(pristine.st_mode) &&
           target->inode.number == pristine.st_ino && target->inode.device == pristine.st_dev;
}

/* If a changed decoy cannot be moved, it stays, and the warning about its home tells where. */
void decoy_unplant(void)
{
    const char *path;
    bool changed = decoy_changed();
    int directory = locate(planted, &path);
    remove_pinned(&planted, 0);
    act_as(owner);
    if (changed && directory >= 0) {
        settled = pin(home, DECOY);
        renameat(home, DECOY, directory, strrchr(path, '/') + 1);
    } else if (home >= 0) {
        unlinkat(home, DECOY, S_ISDIR(pristine.st_mode) ? AT_REMOVEDIR : 0);
    }
    remove_pinned(&home, AT_REMOVEDIR);
    act_as(NULL);
    release(&directory);
}

void decoy_discard(void)
{
    const char *path;
    int directory = locate(settled, &path);
    if (directory >= 0 && strcmp(path, planted_at) == 0 && !S_ISDIR(pristine.st_mode))
        remove_pinned(&settled, 0);
    release(&directory);
}
