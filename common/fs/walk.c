/* Resolves a path as the kernel would, one component at a time.
 *
 * Why it is safe:
 * 1. An entry that an untrusted account could replace is pinned: opened with O_PATH | O_NOFOLLOW.
 *    Its status and a link's text come from that descriptor, and the walk goes on from it.
 * 2. Any other entry is examined by name, from the last pinned directory.
 * 3. The kernel's own limits hold: 40 links, nosymfollow mounts and fs.protected_symlinks.
 *
 * Two buffers hold the state. In /home/app/logs/2027/file, with the directory `logs` pinned:
 *
 *     `resolved`  /home/app/logs/2027   `relative` and `name` point at "2027"; `base` is logs
 *     `rest`      /file                 a link's text is put in front of it
 */
#include "common/fs/walk.h"

#include "common/fs/fs.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>

#define LONGEST_PREFIX                                                                             \
    (PATH_MAX - 2 * (NAME_MAX + 2)) /* leaves room for a directory and a name                      \
                                     */

#define LONGEST_TEXT ((size_t)(WALK_MAX_LINKS + 2) * PATH_MAX) /* a path, and every link's text */

/* The unresolved text ends at the end of its buffer, and a link's text is put before it. */
static char *end_of(const struct walk *walk)
{
    return walk->text_buffer + walk->text_size - 1;
}

static void set_base(struct walk *walk, int base, bool owned)
{
    if (walk->owns_base)
        sys_close(walk->base);
    walk->base = base;
    walk->owns_base = owned;
}

static void unpin(struct walk *walk)
{
    if (walk->entry >= 0)
        sys_close(walk->entry);
    walk->entry = -1;
}

static int look_at(struct walk *walk, int dirfd, const char *path, int flags, struct inode *inode)
{
    int error = inode_at(dirfd, path, flags, inode);
    inode->trusted = !error && walk->trusts(inode->owner);
    if (error || inode->trusted || !uid_may_be_root(inode->owner))
        return error;
    /* In this user namespace an unmapped root shows as the overflow uid, like "nobody". A directory
     * can be tested. A link counts as root's where only trusted accounts could have made it. */
    if (S_ISDIR(inode->mode))
        inode->trusted = directory_owner_is_unmapped(dirfd, *path ? path : ".");
    else if (S_ISLNK(inode->mode))
        inode->trusted = !directory_is_exposed(&walk->directory);
    return 0;
}

static void free_text_buffer(struct walk *walk)
{
    if (walk->text_size == LONGEST_TEXT)
        SYS(munmap, walk->text_buffer, LONGEST_TEXT);
    else
        scratch_return(walk->text_buffer);
    walk->text_buffer = NULL;
    walk->text_size = 0;
}

/* Makes room for one more link's text, however many are unresolved already. */
static int make_room(struct walk *walk)
{
    if (walk->rest - walk->text_buffer > PATH_MAX)
        return 0;
    char *larger = sys_map(LONGEST_TEXT, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!larger)
        return -ENOMEM;
    size_t size = strlen(walk->rest) + 1;
    walk->rest = memcpy(larger + LONGEST_TEXT - size, walk->rest, size);
    free_text_buffer(walk);
    walk->text_buffer = larger;
    walk->text_size = LONGEST_TEXT;
    return 0;
}

static int prepend(struct walk *walk, const char *text, size_t length)
{
    if (length == 0)
        return -ENOENT;
    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    size_t slashes = 0;
    while (slashes < length && text[slashes] == '/')
        slashes++;
    if (slashes == length) /* "/" is resolved as "/.", so that it has a last component */
        *--walk->rest = '.';
    walk->rest = memmove(walk->rest - length, text, length);
    if (slashes == 0)
        return 0;
    const char *root = walk->start_is_root ? "./" : "/";
    set_base(walk, walk->start_is_root ? walk->start : AT_FDCWD, false);
    walk->lost_start = false;
    walk->relative = walk->resolved;
    walk->name = stpcpy(walk->relative, root);
    return look_at(walk, walk->base, root, 0, &walk->directory);
}

int walk_begin(struct walk *walk)
{
    walk->base = walk->start;
    walk->entry = -1;
    walk->relative = walk->name = walk->resolved = scratch_take();
    walk->text_buffer = scratch_take();
    walk->text_size = SCRATCH_SIZE;
    if (!walk->resolved || !walk->text_buffer)
        return -ENOMEM;
    walk->rest = end_of(walk);
    *walk->rest = *walk->name = '\0';
    int error = prepend(walk, walk->path, strnlen(walk->path, PATH_MAX));
    if (error || walk->path[0] == '/')
        return error;
    return look_at(walk, walk->start, "", AT_EMPTY_PATH, &walk->directory);
}

static bool is_at_start(const struct walk *walk)
{
    struct inode start;
    return inode_of(walk->start, &start) == 0 && inode_same(&start, &walk->directory);
}

void walk_next(struct walk *walk)
{
    const char *name = walk->rest + strspn(walk->rest, "/");
    walk->rest = strchrnul(name, '/');
    *(char *)mempcpy(walk->name, name, (size_t)(walk->rest - name)) = '\0';
    if (walk->start_is_root && strcmp(walk->name, "..") == 0 && is_at_start(walk))
        walk->name[1] = '\0';
    walk->remaining = (size_t)(end_of(walk) - walk->rest) - strspn(walk->rest, "/");
    walk->slash = *walk->rest == '/';
    walk->magic = walk->links_forbidden = false;
}

/* An automount point is an empty directory until a lookup with a slash after it. */
static int look_by_name(struct walk *walk, int flags)
{
    int error = look_at(walk, walk->base, walk->relative, flags, &walk->inode);
    if (error || !walk->slash || !S_ISDIR(walk->inode.mode) || walk->inode.size > 0)
        return error;
    char *end = strchr(walk->name, '\0');
    memcpy(end, "/", sizeof "/");
    error = look_at(walk, walk->base, walk->relative, flags, &walk->inode);
    *end = '\0';
    return error;
}

/* A copy in a scratch buffer, or NULL. */
static char *take_without_last_slashes(const char *path)
{
    size_t length = strnlen(path, PATH_MAX);
    while (length > 1 && path[length - 1] == '/')
        length--;
    char *copy = scratch_take();
    if (copy)
        *(char *)mempcpy(copy, path, length) = '\0';
    return copy;
}

/* A link that was read by name may lie on a nosymfollow mount. The program's original call would
 * obey that, but is not made once something is pinned. So then the whole path is tested for ELOOP.
 */
static bool mount_forbids_links(struct walk *walk)
{
    if (!walk->mounts_unchecked || walk->start_is_root)
        return false;
    walk->mounts_unchecked = false;
    char *bare = walk->stops_at_parent ? take_without_last_slashes(walk->path) : NULL;
    struct inode unused;
    int flags = walk->follows_last ? 0 : AT_SYMLINK_NOFOLLOW;
    int error = inode_at(walk->start, bare ? bare : walk->path, flags, &unused);
    scratch_return(bare);
    return error == -ELOOP;
}

static int pin(struct walk *walk, bool follow)
{
    unpin(walk);
    int flags = O_PATH, fd = -ENOTDIR;
    if (!follow)
        flags |= O_NOFOLLOW;
    if (mount_forbids_links(walk))
        return -ELOOP;
    if (walk->slash) /* O_DIRECTORY is what triggers an automount */
        fd = sys_open(walk->base, walk->relative, flags | O_DIRECTORY, 0);
    if (fd == -ENOTDIR)
        fd = sys_open(walk->base, walk->relative, flags, 0);
    if (fd == -EMFILE || fd == -ENFILE || fd == -ENOSYS) {
        walk->pin_error = fd;
        return look_by_name(walk, follow ? 0 : AT_SYMLINK_NOFOLLOW);
    }
    if (fd < 0)
        return fd;
    walk->entry = fd;
    return look_at(walk, fd, "", AT_EMPTY_PATH, &walk->inode);
}

/* In a sticky directory only an entry's owner can replace it. ".." changes when the directory is
 * moved, for which it must be writable. */
static int look_or_pin(struct walk *walk)
{
    const struct inode *directory = &walk->directory;
    bool exposed = directory_is_exposed(directory) && strcmp(walk->name, ".") != 0;
    bool sticky = (directory->mode & S_ISVTX) && directory->trusted;
    if (!exposed || (sticky && strcmp(walk->name, "..") != 0)) {
        int error = look_by_name(walk, AT_SYMLINK_NOFOLLOW);
        if (!exposed || walk->inode.trusted) {
            bool wanted = walk->pins_last && !walk->remaining;
            bool too_long = walk->name - walk->resolved > LONGEST_PREFIX;
            if (error || !(wanted || too_long))
                return error;
            return pin(walk, false);
        }
    }
    walk->swappable = true;
    return pin(walk, false);
}

bool walk_is_at_link(const struct walk *walk)
{
    return S_ISLNK(walk->inode.mode) && !walk->magic && (walk->slash || walk->follows_last);
}

/* A "." that is not last takes no system call, since the next component needs the same right. */
static bool is_inner_dot(const struct walk *walk)
{
    return walk->remaining && strcmp(walk->name, ".") == 0;
}

int walk_look(struct walk *walk)
{
    if (is_inner_dot(walk)) {
        walk->inode = walk->directory;
        return 0;
    }
    int error = look_or_pin(walk);
    if (error || !walk_is_at_link(walk))
        return error;

    /* A magic link, such as /proc/PID/fd/N, has size 0 or a mode other than 0777. */
    bool magic = walk->inode.size == 0 || (walk->inode.mode & ACCESSPERMS) != ACCESSPERMS;
    if (magic && walk->entry < 0)
        error = pin(walk, false);
    if (error)
        return error;
    struct statfs64 system = {0};
    if (walk->entry >= 0 && sys_fstatfs(walk->entry, &system) == 0) {
        walk->links_forbidden = system.f_flags & MOUNT_NOSYMFOLLOW;
        magic = system.f_type == PROC_SUPER_MAGIC;
    } else if (magic) {
        /* A security module or a FUSE server can fail fstatfs. */
        magic = path_is_proc_device(walk->inode.device);
    }
    if (!magic)
        return 0;
    walk->magic = walk->met_magic = true;
    if (++walk->links > WALK_MAX_LINKS)
        return -ELOOP;
    return pin(walk, true);
}

/* Following links by hand must not switch off fs.protected_symlinks. */
static bool kernel_would_refuse(const struct walk *walk)
{
    char setting[4];
    if (walk->remaining || !directory_is_shared(&walk->directory) ||
        walk->inode.owner == walk->directory.owner || walk->inode.owner == sys_geteuid())
        return false;
    if (sys_read_text("/proc/sys/fs/protected_symlinks", setting, sizeof setting))
        return setting[0] != '0';
    /* With no descriptor to read the setting, the kernel can be asked to follow the link. */
    struct inode unused;
    return !path_proc_is_mounted() || inode_at(walk->base, walk->relative, 0, &unused) == -EACCES;
}

int walk_follow(struct walk *walk)
{
    if (++walk->links > WALK_MAX_LINKS)
        return -ELOOP;
    if (kernel_would_refuse(walk))
        return -EACCES;
    if (walk->links_forbidden)
        return -ELOOP;
    int error = make_room(walk);
    if (error)
        return error;
    bool pinned = walk->entry >= 0;
    long length = pinned ? SYS(readlinkat, walk->entry, "", walk->text_buffer, PATH_MAX)
                         : SYS(readlinkat, walk->base, walk->relative, walk->text_buffer, PATH_MAX);
    if (length < 0)
        return (int)length;
    unpin(walk);
    walk->mounts_unchecked |= !pinned;
    walk->link_id = inode_link_id(&walk->inode, walk->text_buffer, (size_t)length);
    walk->text_id = link_text_id(walk->text_buffer, (size_t)length);
    *walk->name = '\0';
    return prepend(walk, walk->text_buffer, (size_t)length);
}

int walk_enter(struct walk *walk)
{
    if (!S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    if (is_inner_dot(walk))
        return 0;
    bool too_long = walk->name - walk->resolved > LONGEST_PREFIX;
    if (too_long && walk->entry < 0)
        return walk->pin_error;
    /* On FUSE a name can be longer than NAME_MAX. */
    too_long |= strchr(walk->name, '\0') - walk->resolved >= PATH_MAX - 1;
    if (too_long && walk->entry < 0)
        return -ENAMETOOLONG;
    walk->directory = walk->inode;
    walk->name = stpcpy(strchr(walk->name, '\0'), "/");
    if (walk->entry < 0)
        return 0;
    set_base(walk, walk->entry, true);
    walk->entry = -1;
    if (walk->magic || too_long) {
        walk->lost_start = true;
        walk->name = walk->resolved;
        *walk->name = '\0';
    }
    walk->relative = walk->name;
    return 0;
}

int walk_to_end(struct walk *walk, bool (*accepts)(const struct walk *walk))
{
    int error = walk_begin(walk);
    while (!error) {
        walk_next(walk);
        error = walk_look(walk);
        if (error)
            break;
        if (!accepts(walk))
            error = -EACCES;
        else if (walk_is_at_link(walk))
            error = walk_follow(walk);
        else if (walk->remaining)
            error = walk_enter(walk);
        else if (walk->slash && !S_ISDIR(walk->inode.mode))
            error = -ENOTDIR;
        else
            break;
    }
    return error;
}

bool walk_absolute(const struct walk *walk, char *out, size_t size)
{
    if (walk->magic && walk->entry >= 0 && path_of_descriptor(walk->entry, out, size) > 0)
        return true;
    if (walk->lost_start)
        return path_physical(walk->base, walk->relative, out, size);
    return path_physical(walk->start, walk->resolved, out, size);
}

int walk_pin_directory(struct walk *walk)
{
    if (walk->owns_base && walk->relative == walk->name) {
        walk->entry = walk->base;
        walk->owns_base = false;
        return 0;
    }
    memcpy(walk->name, ".", sizeof ".");
    walk->entry = sys_open(walk->base, walk->relative, O_PATH | O_DIRECTORY, 0);
    return walk->entry < 0 ? walk->entry : 0;
}

void walk_end(struct walk *walk)
{
    unpin(walk);
    set_base(walk, -1, false);
    scratch_return(walk->resolved);
    walk->resolved = NULL;
    free_text_buffer(walk);
}
