#include "common/walk.h"

#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#define MOUNT_NOSYMFOLLOW 0x2000

/* The unresolved text ends at the end of the buffer, and a link's text is put before it. */
static char *end_of(const struct walk *walk)
{
    return walk->buffer + SCRATCH_SIZE - 1;
}

static void set_dir(struct walk *walk, int dir)
{
    if (walk->owns_dir)
        sys_close(walk->dir);
    walk->dir = dir;
    walk->owns_dir = true;
}

static void unpin(struct walk *walk)
{
    if (walk->entry >= 0)
        sys_close(walk->entry);
    walk->entry = -1;
    walk->magic = false;
}

static int prepend(struct walk *walk, const char *text, size_t length)
{
    if (length == 0)
        return -ENOENT;
    if (length >= PATH_MAX || length + 1 > (size_t)(walk->rest - walk->buffer))
        return -ENAMETOOLONG;
    size_t slashes = 0;
    while (slashes < length && text[slashes] == '/')
        slashes++;
    if (slashes == length)
        *--walk->rest = '.';
    walk->rest = memmove(walk->rest - length, text, length);
    if (slashes == 0)
        return 0;
    int root = sys_open(AT_FDCWD, "/", O_PATH | O_DIRECTORY, 0);
    if (root < 0)
        return root;
    set_dir(walk, root);
    return 0;
}

int walk_begin(struct walk *walk, int dirfd, const char *path)
{
    *walk = (struct walk){.dir = dirfd, .entry = -1, .buffer = scratch_take()};
    if (!walk->buffer)
        return -ENOMEM;
    walk->rest = end_of(walk);
    *walk->rest = '\0';
    return prepend(walk, path, strnlen(path, PATH_MAX));
}

void walk_next(struct walk *walk)
{
    unpin(walk);
    if (walk->slash)
        *walk->rest = '/';
    walk->name = walk->rest + strspn(walk->rest, "/");
    walk->rest = strchrnul(walk->name, '/');
    walk->remaining = (size_t)(end_of(walk) - walk->rest) - strspn(walk->rest, "/");
    walk->slash = *walk->rest == '/';
    *walk->rest = '\0';
}

static int pin(struct walk *walk, int flags)
{
    unpin(walk);
    int fd = sys_open(walk->dir, walk->name, O_PATH | flags, 0);
    if (fd < 0)
        return fd;
    walk->entry = fd;
    return inode_of(fd, &walk->inode);
}

int walk_pin(struct walk *walk, bool follow)
{
    /* O_DIRECTORY is what triggers an automount. */
    int error = walk->slash ? pin(walk, O_NOFOLLOW | O_DIRECTORY) : -ENOTDIR;
    if (error == -ENOTDIR)
        error = pin(walk, O_NOFOLLOW);
    if (error || !follow || !S_ISLNK(walk->inode.mode))
        return error;

    struct statfs64 system = {0};
    if (sys_fstatfs(walk->entry, &system) == -ENOSYS)
        return -ENOSYS;
    walk->links_forbidden = system.f_flags & MOUNT_NOSYMFOLLOW;
    if (system.f_type != PROC_SUPER_MAGIC)
        return 0;
    error = ++walk->links > WALK_MAX_LINKS ? -ELOOP : pin(walk, 0);
    walk->magic = true;
    return error;
}

/* Following links by hand must not switch off fs.protected_symlinks. */
static bool kernel_would_refuse(const struct walk *walk)
{
    struct inode dir;
    char setting[4];
    if (walk->remaining || walk->inode.owner == sys_geteuid() || inode_of(walk->dir, &dir) != 0)
        return false;
    if (!(dir.mode & S_ISVTX) || !(dir.mode & S_IWOTH) || dir.owner == walk->inode.owner)
        return false;
    return !sys_read_text("/proc/sys/fs/protected_symlinks", setting, sizeof setting) ||
           setting[0] != '0';
}

int walk_follow(struct walk *walk)
{
    if (++walk->links > WALK_MAX_LINKS)
        return -ELOOP;
    if (kernel_would_refuse(walk))
        return -EACCES;
    if (walk->links_forbidden)
        return -ELOOP;
    size_t room = (size_t)(walk->rest - walk->buffer);
    long length = room ? SYS(readlinkat, walk->entry, "", walk->buffer, room) : -ENAMETOOLONG;
    unpin(walk);
    if (walk->slash)
        *walk->rest = '/';
    walk->slash = false;
    return length < 0 ? (int)length : prepend(walk, walk->buffer, (size_t)length);
}

int walk_enter(struct walk *walk)
{
    if (!S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    set_dir(walk, walk->entry);
    walk->entry = -1;
    return 0;
}

/* A hard link that is removed after we pinned it leaves a file with one link: the target. So
 * that count is good only if our name for the file outlived it. Renaming a name to itself does
 * nothing, but waits for an unlink that is under way; /proc marks a removed name for good. */
bool walk_has_only_link(const struct walk *walk)
{
    struct inode now;
    SYS(renameat, walk->dir, walk->name, walk->dir, walk->name);
    if (inode_at(walk->dir, walk->name, AT_SYMLINK_NOFOLLOW, &now) != 0 ||
        !inode_same(&now, &walk->inode) || now.links != 1 || walk->inode.links != 1)
        return false;

    char *path = scratch_take();
    long length = path ? path_of_descriptor(walk->entry, path, SCRATCH_SIZE) : -ENOMEM;
    bool alive = length < 0 ? now.changed == walk->inode.changed
                            : strcmp(strrchr(path, '/') + 1, walk->name) == 0;
    scratch_return(path);
    return alive;
}

static int move_above(int *fd, int floor)
{
    int moved = (int)SYS(fcntl, *fd, F_DUPFD_CLOEXEC, floor + 1);
    if (moved < 0)
        return -EMFILE;
    sys_close(*fd);
    *fd = moved;
    return 0;
}

/* The lowest number that was free is now free or is one of ours, so only the lower of ours can
 * be in the way. */
int walk_free_lowest_descriptor(struct walk *walk)
{
    if (walk->owns_dir && (walk->entry < 0 || walk->dir < walk->entry))
        return move_above(&walk->dir, walk->dir);
    return walk->entry < 0 ? 0 : move_above(&walk->entry, walk->entry);
}

void walk_end(struct walk *walk)
{
    unpin(walk);
    if (walk->owns_dir)
        sys_close(walk->dir);
    walk->owns_dir = false;
    scratch_return(walk->buffer);
    walk->buffer = NULL;
}
