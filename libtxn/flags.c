#include "libtxn/tree.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#ifndef FS_DAX_FL
#define FS_DAX_FL 0x02000000
#endif
#ifndef FS_CASEFOLD_FL
#define FS_CASEFOLD_FL 0x40000000
#endif

/* What a user can choose. The other bits describe how the file system has stored the file. */
#define CHATTR_FLAGS                                                                               \
    (FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_IMMUTABLE_FL | FS_APPEND_FL |        \
     FS_NODUMP_FL | FS_NOATIME_FL | FS_NOCOMP_FL | FS_JOURNAL_DATA_FL | FS_NOTAIL_FL |             \
     FS_DIRSYNC_FL | FS_TOPDIR_FL | FS_NOCOW_FL | FS_DAX_FL | FS_PROJINHERIT_FL | FS_CASEFOLD_FL)
#define XFS_FLAGS                                                                                  \
    (FS_XFLAG_REALTIME | FS_XFLAG_RTINHERIT | FS_XFLAG_NOSYMLINKS | FS_XFLAG_EXTSIZE |             \
     FS_XFLAG_EXTSZINHERIT | FS_XFLAG_NODEFRAG | FS_XFLAG_FILESTREAM | FS_XFLAG_COWEXTSIZE)

/* Each of these two gives zeros on a file system that has no flags. */
static unsigned chattr_flags(int fd)
{
    unsigned flags = 0;
    ioctl(fd, FS_IOC_GETFLAGS, &flags);
    return flags;
}

static struct fsxattr extended_flags(int fd)
{
    struct fsxattr flags = {0};
    ioctl(fd, FS_IOC_FSGETXATTR, &flags);
    return flags;
}

static bool are_equal(struct fsxattr a, struct fsxattr b)
{
    return !((a.fsx_xflags ^ b.fsx_xflags) & XFS_FLAGS) && a.fsx_projid == b.fsx_projid &&
           a.fsx_extsize == b.fsx_extsize && a.fsx_cowextsize == b.fsx_cowextsize;
}

bool flags_copy(int from, int to)
{
    unsigned inherited = chattr_flags(to);
    unsigned flags = (inherited & ~CHATTR_FLAGS) | (chattr_flags(from) & CHATTR_FLAGS);
    if (flags != inherited && ioctl(to, FS_IOC_SETFLAGS, &flags) != 0)
        return false;
    struct fsxattr wanted = extended_flags(from), now = extended_flags(to);
    wanted.fsx_xflags = (now.fsx_xflags & ~XFS_FLAGS) | (wanted.fsx_xflags & XFS_FLAGS);
    return are_equal(wanted, now) || ioctl(to, FS_IOC_FSSETXATTR, &wanted) == 0;
}

bool flags_are_equal(int a, int b)
{
    return !((chattr_flags(a) ^ chattr_flags(b)) & CHATTR_FLAGS) &&
           are_equal(extended_flags(a), extended_flags(b));
}

bool flags_stop_project_inheritance(int directory)
{
    unsigned flags = chattr_flags(directory) & ~FS_PROJINHERIT_FL;
    return ioctl(directory, FS_IOC_SETFLAGS, &flags) == 0;
}
