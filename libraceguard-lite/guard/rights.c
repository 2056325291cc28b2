/* What another account may do, worked out as the kernel would: by mode, ACL and groups. Also,
 * whether a file's owner can be believed on a file system that maps owners.
 *
 * Why it is safe: every answer is about inodes that the walk holds, and a directory's ancestors are
 * reached by "..", which no link can redirect. What cannot be known counts as "may not", with one
 * exception: without /proc a pinned file's ACL cannot be read, and its mode alone decides.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <unistd.h>

#define MAJOR_BITS 0xfff00
#define NOBODY 65534
#define NFS_NOBODY ((uid_t)-2)

/* No untrusted account can replace a component of `relative`. If that is empty, `base` is the file.
 */
struct file {
    int base;
    const char *relative;
    const struct inode *inode;
};

/* An ACL as the kernel gives it, sorted by tag, and room for the path for getxattr. */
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
    if (file.base != AT_FDCWD) {
        if (!path_through_proc(file.base, &proc))
            return -ENODATA;
        text_add(&name, proc.text);
        if (*file.relative)
            text_add(&name, "/");
    }
    text_add(&name, file.relative);
    if (name.cut)
        return -ENAMETOOLONG;
    long size =
        SYS(getxattr, name.data, "system.posix_acl_access", acl, offsetof(struct acl, name));
    return size < 0 ? size : size / (long)sizeof *acl->entries;
}

static bool bits_allow(unsigned bits, int rights)
{
    return (bits & (unsigned)rights) == (unsigned)rights;
}

/* The mode's group bits are the ACL's mask. A member of any listed group gets nothing as "other".
 */
static bool acl_allows(const struct acl_entry *entries, long count, const struct inode *inode,
                       uid_t uid, int rights)
{
    bool as_other = bits_allow(inode->mode, rights);
    for (const struct acl_entry *entry = entries; entry < entries + count; entry++) {
        bool granted = bits_allow(entry->rights & (inode->mode >> 3), rights);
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
static bool inode_allows(struct file file, uid_t uid, int rights)
{
    const struct inode *inode = file.inode;
    bool as_group = bits_allow(inode->mode >> 3, rights),
         as_other = bits_allow(inode->mode, rights);
    if (inode->owner == uid)
        return true;
    if (!as_group && !as_other)
        return false;

    /* Linux ignores an ACL whose mask is empty. */
    struct acl *acl = scratch_take();
    long count = -ENODATA;
    if (inode->mode & S_IRWXG)
        count = acl ? read_acl(file, acl) : -ENOMEM;
    bool granted = count > 0 && acl_allows(acl->entries, count, inode, uid, rights);
    scratch_return(acl);
    if (count != -ENODATA && count != -EOPNOTSUPP)
        return granted;
    /* With no ACL, the mode counts as an ACL with one entry, for the owning group. */
    const struct acl_entry only = {.tag = ACL_GROUP_OBJ, .rights = R_OK | W_OK | X_OK};
    return as_group == as_other || acl_allows(&only, 1, inode, uid, rights);
}

/* The fallback for when a security module denies fstatfs. In doubt it says yes. */
static bool lies_in_proc_or_sys(const struct walk *walk)
{
    char *name = scratch_take();
    bool lies_there = !name || walk->met_magic || path_is_proc_device(walk->directory.device) ||
                      !walk_absolute(walk, name, SCRATCH_SIZE) || path_is_under(name, "/proc") ||
                      path_is_under(name, "/sys");
    scratch_return(name);
    return lies_there;
}

/* procfs, sysfs and their like check more than the mode for a write, and procfs for a read too.
 * They have major number 0 and no blocks. So may tmpfs, ramfs, FUSE and overlayfs, which are
 * ordinary. */
static bool is_on_pseudo_filesystem(const struct walk *walk, struct file file, int rights)
{
    if (file.inode->device & MAJOR_BITS)
        return false;
    struct statfs64 system;
    int fd = *file.relative ? sys_open(file.base, file.relative, O_PATH, 0) : file.base;
    bool known = sys_fstatfs(fd, &system) == 0;
    if (*file.relative && fd >= 0)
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
    struct file file = {climb.base, climb.relative.data, &climb.inode};
    if (!missing && walk->entry >= 0)
        file = (struct file){walk->entry, "", &walk->inode};
    else if (!missing)
        file = (struct file){walk->base, walk->relative, &walk->inode};

    may = may && inode_allows(file, uid, rights) && !is_on_pseudo_filesystem(walk, file, rights);
    while (may) {
        may = inode_allows((struct file){climb.base, climb.relative.data, &climb.inode}, uid, X_OK);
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

/* Where owners are mapped, a file that we made may show the mount's owner, or nobody under NFS's
 * root_squash. NFS keeps all other owners. A link is never taken for ours: it can lead anywhere. */
enum ownership ownership_of(const struct inode *entry, const struct climb *directory)
{
    if (uid_is_trusted(entry->owner) || entry->trusted)
        return OWNER_TRUSTED;
    struct statfs64 system = {0};
    int fd =
        S_ISLNK(entry->mode) ? -1 : sys_open(directory->base, directory->relative.data, O_PATH, 0);
    if (fd >= 0) {
        sys_fstatfs(fd, &system);
        sys_close(fd);
    }
    if (!may_map_owners((uint32_t)system.f_type))
        return OWNER_UNTRUSTED;
    if (entry->owner == directory->inode.owner || entry->owner == NOBODY ||
        entry->owner == NFS_NOBODY)
        return OWNER_TRUSTED;
    return system.f_type == NFS_SUPER_MAGIC ? OWNER_UNTRUSTED : OWNER_MAY_BE_MAPPED;
}
