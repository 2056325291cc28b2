/* Files, their names and their owners. Everything here keeps errno. walk.h resolves paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* inode.c. The part of a file's status that decisions need, small enough for a signal stack. */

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

/* path.c. Names of files and descriptors. */

/* The path of a directory descriptor or AT_FDCWD. Returns its length, or -errno. */
long path_of_descriptor(int fd, char *out, size_t size);

/* Writes `path` as an absolute name without "." components or repeated slashes. Links and ".."
 * stay as they are. Returns false, leaving `path` as given or its start, if that cannot be done. */
bool path_absolute(int dirfd, const char *path, char *out, size_t size);

/* The same for a path with no link in it, where ".." can be taken out too. */
bool path_physical(int dirfd, const char *path, char *out, size_t size);

/* Whether /proc is the kernel's. */
bool path_proc_is_mounted(void);

/* Whether it is, and has this device number. */
bool path_is_proc_device(uint64_t device);

/* A name under /proc that leads to what `fd` refers to. */
struct proc_name {
    char text[40];
};

/* Returns false if /proc is missing, or is not the kernel's. */
bool path_through_proc(int fd, struct proc_name *name);

/* Whether `path` is `directory` or lies in it, as text. Neither has ".", ".." or a spare slash. */
bool path_is_under(const char *path, const char *directory);

/* The running program. Returns false if /proc cannot tell. */
bool path_of_executable(char *out, size_t size);

/* trust.c. Whose files a process may rely on. */

/* A user namespace shows every owner that it does not map as uid 65534, and often the machine's
 * root is one of them. They then all count as root, unless the namespace has a real uid 65534 too.
 */
bool uid_is_root(uid_t uid);

/* The same, but also if it has. That is enough for a file in /etc, which only root can put there.
 */
bool uid_may_be_root(uid_t uid);

/* Tells the two apart for a directory. Only the namespace's root can; others get false. */
bool directory_owner_is_unmapped(int dirfd, const char *path);

/* Whether this process is set-id, and `uid` is its caller and not root. */
bool uid_is_set_id_caller(uid_t uid);

/* Root and the effective uid, but never the caller of a set-id program. */
bool uid_is_root_or_self(uid_t uid);

/* accounts.c. Accounts as /etc/passwd and /etc/group list them. libc's functions cannot serve: they
 * allocate, lock and load modules. A file counts only if nobody but root can write it.
 */

enum membership { MEMBER_NO, MEMBER_YES, MEMBER_UNKNOWN };

/* Unknown if a file is there but cannot be read or does not count. */
enum membership account_is_in_group(uid_t uid, gid_t gid);

/* Copies the uid's digits of the account with this name, which need not end in NUL. */
bool account_find(const char *name, size_t length, char *digits, size_t size);
