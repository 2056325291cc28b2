/* newfstatat, not statx: it is what glibc's own fstat uses, so seccomp filters expect it. */
#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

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
        .group = status.st_gid,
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

uint64_t inode_identity(const struct inode *inode)
{
    return hash_pair(inode->device, inode->number) | 1;
}

uint64_t inode_link_id(const struct inode *link, const char *text, size_t length)
{
    return hash_bytes(inode_identity(link), text, length);
}

uint64_t link_text_id(const char *text, size_t length)
{
    return hash_bytes(0, text, length);
}
