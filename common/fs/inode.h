/* The part of a file's status that decisions need, small enough for a signal stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#define NULL_DEVICE 0x103 /* makedev(1, 3), which would be one more import to resolve at load */

struct inode {
    uint64_t device, number, size;
    int64_t changed; /* ctime, in nanoseconds */
    uid_t owner;
    gid_t group;
    mode_t mode;
    uint32_t links;
    uint32_t special; /* the device that a device node stands for */
    bool trusted;     /* whether the owner is; only a walk fills this in */
};

/* Like fstatat. Returns 0 or -errno. */
int inode_at(int dirfd, const char *path, int flags, struct inode *inode);

/* Like fstat, and takes AT_FDCWD. Returns 0 or -errno. */
int inode_of(int fd, struct inode *inode);

/* A hash of which file this is. Never 0. */
uint64_t inode_identity(const struct inode *inode);

/* The same for a symlink. It takes in the text, since a new link can get an old one's number. */
uint64_t inode_link_id(const struct inode *link, const char *text, size_t length);

/* What all symlinks with this text have in common. */
uint64_t link_text_id(const char *text, size_t length);

static inline bool inode_same(const struct inode *a, const struct inode *b)
{
    return a->device == b->device && a->number == b->number;
}

static inline bool inode_is_null_device(const struct inode *inode)
{
    return S_ISCHR(inode->mode) && inode->special == NULL_DEVICE;
}

/* Whether someone untrusted may be able to add entries. An ACL shows in the group bits. */
static inline bool directory_is_exposed(const struct inode *directory)
{
    return (directory->mode & (S_IWGRP | S_IWOTH)) || !directory->trusted;
}

/* Sticky and world-writable, as /tmp is. */
static inline bool directory_is_shared(const struct inode *directory)
{
    return (directory->mode & S_ISVTX) && (directory->mode & S_IWOTH);
}
