/* The part of a file's status that decisions need, small enough for a signal stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#define NULL_DEVICE 0x103 /* makedev(1, 3), which would be one more import to resolve at load */

struct inode {
    uint64_t device, number, size;
    int64_t changed; /* ctime, in nanoseconds */
    uid_t owner;
    mode_t mode;
    uint32_t links;
    uint32_t special; /* the device that a device node stands for */
};

/* Like fstatat. Returns 0 or -errno. */
int inode_at(int dirfd, const char *path, int flags, struct inode *inode);

/* Like fstat, and takes AT_FDCWD. Returns 0 or -errno. */
int inode_of(int fd, struct inode *inode);

static inline bool inode_same(const struct inode *a, const struct inode *b)
{
    return a->device == b->device && a->number == b->number;
}

static inline bool inode_is_null_device(const struct inode *inode)
{
    return S_ISCHR(inode->mode) && inode->special == NULL_DEVICE;
}
