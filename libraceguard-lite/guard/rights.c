/* What another account may do, worked out as the kernel would: by mode, ACL and groups.
 *
 * Why it is safe: every answer is about inodes that the walk holds, and a directory's ancestors are
 * reached by "..", which no link can redirect. What cannot be known counts as "may not".
 */
#include "common/fs/accounts.h"
#include "common/fs/climb.h"
#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <unistd.h>

#define MAJOR_BITS 0xfff00
#define NOBODY 65534

/* A file, named by a way that nobody can swap. With an empty way it is the anchor itself. */
struct file {
    int anchor;
    const char *way;
    const struct inode *inode;
};

/* An ACL as the kernel gives it, and the name to ask by. Entries come in the order of their tags.
 */
struct acl {
    uint32_t version;
    struct acl_entry {
        uint16_t tag, rights;
        uint32_t id;
    } entries[500];
    char name[PATH_MAX];
};
_Static_assert(sizeof(struct acl) <= SCRATCH_SIZE, "an ACL is read into a scratch buffer");

/* Returns the number of entries, or -errno. Without /proc, only the mode can count. */
static long read_acl(struct file file, struct acl *acl)
{
    struct proc_name proc;
    struct text name = text_in(acl->name, sizeof acl->name);
    if (file.anchor != AT_FDCWD) {
        if (!path_through_proc(file.anchor, &proc))
            return -ENODATA;
        text_add(&name, proc.text);
        if (*file.way)
            text_add(&name, "/");
    }
    text_add(&name, file.way);
    if (name.cut)
        return -ENAMETOOLONG;
    long size =
        SYS(getxattr, name.data, "system.posix_acl_access", acl, offsetof(struct acl, name));
    return size < 0 ? size : size / (long)sizeof *acl->entries;
}

static bool grants(unsigned bits, int rights)
{
    return (bits & (unsigned)rights) == (unsigned)rights;
}

/* The mode's group bits are the ACL's mask. A member of any listed group gets nothing as "other".
 */
static bool entries_grant(const struct acl_entry *entries, long count, const struct inode *inode,
                          uid_t uid, int rights)
{
    bool as_other = grants(inode->mode, rights);
    for (const struct acl_entry *entry = entries; entry < entries + count; entry++) {
        bool granted = grants(entry->rights & (inode->mode >> 3), rights);
        if (entry->tag == ACL_USER && entry->id == uid)
            return granted;
        if (entry->tag != ACL_GROUP_OBJ && entry->tag != ACL_GROUP)
            continue;
        gid_t group = entry->tag == ACL_GROUP ? entry->id : inode->group;
        enum membership member = account_is_in_group(uid, group);
        if (granted && member == MEMBER_YES)
            return true;
        if (!granted && member != MEMBER_NO)
            as_other = false;
    }
    return as_other;
}

/* An owner can give itself any right. */
static bool permits(struct file file, uid_t uid, int rights)
{
    const struct inode *inode = file.inode;
    bool as_group = grants(inode->mode >> 3, rights), as_other = grants(inode->mode, rights);
    if (inode->owner == uid)
        return true;
    if (!as_group && !as_other)
        return false;

    /* Linux ignores an ACL whose mask is empty. */
    struct acl *acl = scratch_take();
    long count = -ENODATA;
    if (inode->mode & S_IRWXG)
        count = acl ? read_acl(file, acl) : -ENOMEM;
    bool granted = count > 0 && entries_grant(acl->entries, count, inode, uid, rights);
    scratch_return(acl);
    if (count != -ENODATA && count != -EOPNOTSUPP)
        return granted;
    const struct acl_entry only = {.tag = ACL_GROUP_OBJ, .rights = R_OK | W_OK | X_OK};
    return as_group == as_other || entries_grant(&only, 1, inode, uid, rights);
}

/* For where a security module denies fstatfs. */
static bool lies_in_proc_or_sys(const struct walk *walk)
{
    char *name = scratch_take();
    bool lies_there = !name || walk->met_magic || path_is_proc_device(walk->directory.device) ||
                      !walk_absolute(walk, name, SCRATCH_SIZE) ||
                      path_is_at_or_below(name, "/proc") || path_is_at_or_below(name, "/sys");
    scratch_return(name);
    return lies_there;
}

/* Such a file system has no device, and no blocks unless it is one of a few. Its files decide who
 * may use them by other means than their mode; for reading, only those in procfs do. */
static bool mode_says_nothing(const struct walk *walk, struct file file, int rights)
{
    if (file.inode->device & MAJOR_BITS)
        return false;
    struct statfs64 system;
    int fd = *file.way ? sys_open(file.anchor, file.way, O_PATH, 0) : file.anchor;
    bool known = sys_fstatfs(fd, &system) == 0;
    if (*file.way && fd >= 0)
        sys_close(fd);
    if (!known)
        return lies_in_proc_or_sys(walk);
    uint32_t type = (uint32_t)system.f_type;
    if (!(rights & W_OK))
        return type == PROC_SUPER_MAGIC;
    bool holds_files = type == TMPFS_MAGIC || type == RAMFS_MAGIC || type == FUSE_SUPER_MAGIC ||
                       type == OVERLAYFS_SUPER_MAGIC;
    return type == EFIVARFS_MAGIC || (system.f_blocks == 0 && !holds_files);
}

bool account_may(uid_t uid, int rights, const struct walk *walk, bool missing)
{
    struct climb climb;
    bool may = climb_begin(&climb, walk) && !walk->magic;
    struct file file = {climb.anchor, climb.way.data, &climb.inode};
    if (!missing && walk->entry >= 0)
        file = (struct file){walk->entry, "", &walk->inode};
    else if (!missing)
        file = (struct file){walk->anchor, walk->way, &walk->inode};

    may = may && permits(file, uid, rights) && !mode_says_nothing(walk, file, rights);
    while (may) {
        may = permits((struct file){climb.anchor, climb.way.data, &climb.inode}, uid, X_OK);
        if (may && !climb_up(&climb))
            break;
    }
    return climb_end(&climb) && may;
}

static bool may_map_owners(uint32_t type)
{
    static const uint32_t types[] = {NFS_SUPER_MAGIC,       FUSE_SUPER_MAGIC,
                                     0xff534d42 /* CIFS */, 0xfe534d42 /* SMB 2 */,
                                     0x01021997 /* 9P */,   0x786f4256 /* VirtualBox */,
                                     0x4d44 /* FAT */,      0x2011bab0 /* exFAT */};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (type == types[i])
            return true;
    return false;
}

/* Such a file system shows one owner for everything, or "nobody" for a squashed account. NFS keeps
 * all other owners. A link never counts as ours, since it may lead off the file system. */
enum ownership ownership_of(const struct inode *entry, const struct climb *directory)
{
    if (uid_is_trusted(entry->owner) || entry->trusted)
        return OWNER_TRUSTED;
    struct statfs64 system = {0};
    int fd =
        S_ISLNK(entry->mode) ? -1 : sys_open(directory->anchor, directory->way.data, O_PATH, 0);
    if (fd >= 0) {
        sys_fstatfs(fd, &system);
        sys_close(fd);
    }
    if (!may_map_owners((uint32_t)system.f_type))
        return OWNER_UNTRUSTED;
    if (entry->owner == directory->inode.owner || entry->owner == NOBODY ||
        entry->owner == (uid_t)-2)
        return OWNER_TRUSTED;
    return system.f_type == NFS_SUPER_MAGIC ? OWNER_UNTRUSTED : OWNER_MAY_BE_MAPPED;
}
