/* Plants a link to a decoy, and takes it away again.
 *
 * The decoy is what the command's call would create, unless the call can create it through the
 * link. It lies on the link's file system. So once the command has changed it, it can take the
 * link's place, with all that was written to it and every descriptor that is open on it.
 *
 * 1. The link and the decoy are made with the ids of the process that is about to use the name.
 * 2. Planting never replaces an entry.
 * 3. What we remove is found by a descriptor that we hold, not by its first name.
 */
#include "hardshim/host/proc.h"
#include "hardshim/race/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOBODY 65534
#define DECOY "decoy"

/* Pinned: the decoy's directory, the link, and the decoy once it has taken the link's place. */
static int decoy_directory = -1, link_fd = -1, moved_decoy = -1;
static const struct name *planted_at;
static const struct file_call *owner;
static struct stat as_planted; /* zero while the link dangles */

void close_and_forget(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* An O_PATH descriptor, by which an entry can be found after the command has renamed it. */
static int pin_entry(int directory, const char *name)
{
    return openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* Where a pinned entry is now: returns its directory, or -1. Another user may swap a directory on
 * the way, so the caller must go on from that descriptor. */
static int locate_pinned(int pinned, const struct name **name)
{
    struct stat ours, there;
    const char *path = proc_link(getpid(), format("fd/%d", pinned));
    if (path[0] != '/' || !path[1])
        return -1;
    *name = name_of(path);
    int directory = open((*name)->parent->text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fstat(pinned, &ours) != 0 ||
        fstatat(directory, (*name)->base, &there, AT_SYMLINK_NOFOLLOW) != 0 ||
        ours.st_dev != there.st_dev || ours.st_ino != there.st_ino)
        close_and_forget(&directory);
    return directory;
}

static void remove_pinned(int *pinned, int flags)
{
    const struct name *name;
    int directory = locate_pinned(*pinned, &name);
    if (directory >= 0 && unlinkat(directory, name->base, flags) != 0)
        say("warning: cannot remove %s: %m; look at it, and remove it yourself",
            quoted(name->text));
    close_and_forget(&directory);
    close_and_forget(pinned);
}

/* The decoy must be on the link's mount. This rename always fails, but with EXDEV only if the two
 * directories are on different mounts. */
static char *make_directory(const char *beside)
{
    bool is_on_mount_of_tmp = rename("/tmp/.", format("%s/.", beside)) != 0 && errno != EXDEV;
    char *name = format("%s/hardshim-race.XXXXXX", is_on_mount_of_tmp ? "/tmp" : beside);
    return mkdtemp(name) && (decoy_directory = pin_entry(AT_FDCWD, name)) >= 0 ? name : NULL;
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
    if (symlink(decoy, planted_at->text) != 0 ||
        (link_fd = pin_entry(AT_FDCWD, planted_at->text)) < 0)
        return false;
    if (readlinkat(link_fd, "", target, sizeof target - 1) > 0 && strcmp(target, decoy) == 0)
        return true;
    close_and_forget(&link_fd);
    errno = EEXIST;
    return false;
}

/* The guard judges a link by its owner, so for it the link is given away if we can do that. */
bool decoy_plant(const struct name *name, const struct file_call *call)
{
    close_and_forget(&moved_decoy);
    planted_at = name;
    call_act_as(owner = call);
    const char *directory = make_directory(name->parent->text);
    bool made = directory && make_decoy(call) && make_link(format("%s/" DECOY, directory));
    int error = errno;
    call_act_as(NULL);
    if (!made)
        decoy_unplant();
    else if (race.guard && geteuid() == 0 &&
             fchownat(link_fd, "", NOBODY, NOBODY, AT_EMPTY_PATH) != 0)
        say("warning: the link at %s stays one that the guard trusts: %m",
            quoted(planted_at->text));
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

bool decoy_is(const struct inode *inode)
{
    return link_fd >= 0 && S_ISREG(as_planted.st_mode) && inode->number == as_planted.st_ino &&
           inode->device == as_planted.st_dev;
}

/* If a changed decoy cannot be moved, it stays, and the warning about its directory tells where. */
void decoy_unplant(void)
{
    const struct name *name;
    bool changed = decoy_changed();
    int directory = locate_pinned(link_fd, &name);
    remove_pinned(&link_fd, 0);
    call_act_as(owner);
    if (changed && directory >= 0) {
        moved_decoy = pin_entry(decoy_directory, DECOY);
        renameat(decoy_directory, DECOY, directory, name->base);
    } else if (decoy_directory >= 0) {
        unlinkat(decoy_directory, DECOY, S_ISDIR(as_planted.st_mode) ? AT_REMOVEDIR : 0);
    }
    remove_pinned(&decoy_directory, AT_REMOVEDIR);
    call_act_as(NULL);
    close_and_forget(&directory);
}

void decoy_discard(void)
{
    const struct name *name;
    int directory = locate_pinned(moved_decoy, &name);
    if (directory >= 0 && name == planted_at && !S_ISDIR(as_planted.st_mode))
        remove_pinned(&moved_decoy, 0);
    close_and_forget(&directory);
}
