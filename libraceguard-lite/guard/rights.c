#include "libraceguard-lite/guard/rights.h"

#include "common/fs/accounts.h"
#include "common/fs/climb.h"
#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <unistd.h>

#define MAJOR_BITS 0xfff00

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

    struct acl *acl = scratch_take();
    long count = acl ? read_acl(file, acl) : -ENOMEM;
    bool granted = count > 0 && entries_grant(acl->entries, count, inode, uid, rights);
    scratch_return(acl);
    if (count != -ENODATA && count != -EOPNOTSUPP)
        return granted;
    const struct acl_entry only = {.tag = ACL_GROUP_OBJ, .rights = R_OK | W_OK | X_OK};
    return as_group == as_other || entries_grant(&only, 1, inode, uid, rights);
}

/* Such a file system has no device, and no blocks unless it is one of a few. Its files decide who
 * may use them by other means than their mode; for reading, only those in procfs do. */
static bool mode_says_nothing(struct file file, int rights)
{
    if (file.inode->device & MAJOR_BITS)
        return false;
    struct statfs64 system;
    int fd = *file.way ? sys_open(file.anchor, file.way, O_PATH, 0) : file.anchor;
    bool known = sys_fstatfs(fd, &system) == 0;
    if (*file.way && fd >= 0)
        sys_close(fd);
    if (!known)
        return true;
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
    struct file above = {climb.anchor, climb.way.data, &climb.inode}, file = above;
    if (!missing && walk->entry >= 0)
        file = (struct file){walk->entry, "", &walk->inode};
    else if (!missing)
        file = (struct file){walk->anchor, walk->way, &walk->inode};

    may = may && permits(file, uid, rights) && !mode_says_nothing(file, rights);
    while (may && (may = permits(above, uid, X_OK)) && climb_up(&climb))
        continue;
    return climb_end(&climb) && may;
}
