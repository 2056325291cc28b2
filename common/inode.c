/* newfstatat, not statx: it is what glibc's own fstat uses, so seccomp filters expect it. */
#include "common/inode.h"

#include "common/sys.h"

int inode_at(int dirfd, const char *path, int flags, struct inode *inode)
{
    struct stat64 status = {0};
    int result = (int)SYS(newfstatat, dirfd, path, &status, flags);
    /* The kernel gives a 32-bit program unsigned seconds, good until 2106. */
    int64_t seconds = (int64_t)(unsigned long)status.st_ctim.tv_sec;
    *inode = (struct inode){
        .device = status.st_dev,
        .number = status.st_ino,
        .size = (uint64_t)status.st_size,
        .changed = seconds * INT64_C(1000000000) + status.st_ctim.tv_nsec,
        .owner = status.st_uid,
        .mode = status.st_mode,
        .links = (uint32_t)status.st_nlink,
        .special = (uint32_t)status.st_rdev,
    };
    return result;
}

int inode_of(int fd, struct inode *inode)
{
    return inode_at(fd, "", AT_EMPTY_PATH, inode);
}
