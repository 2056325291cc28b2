#include "common/config/directory.h"

#include "common/fs/inode.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#define SUFFIX ".conf"
#define NAMES_SIZE 6144
#define UNREADABLE "this program may not read the directory, so its settings do not apply"

struct listing {
    char entries[1024] __attribute__((aligned(8)));
    char path[sizeof CONFIG_DIRECTORY "/" + NAME_MAX];
    size_t length;
    char names[NAMES_SIZE]; /* one after another, each ended by NUL */
};

_Static_assert(sizeof(struct listing) <= SCRATCH_SIZE, "a listing lies in a scratch buffer");

static bool is_config_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return name[0] != '.' && suffix && strcmp(suffix, SUFFIX) == 0;
}

static const char *read_names(int fd, struct listing *listing)
{
    for (;;) {
        long size = SYS(getdents64, fd, listing->entries, sizeof listing->entries);
        if (size <= 0)
            return size ? "the directory cannot be read" : NULL;
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing->entries + at);
            const char *name = listing->entries + at + offsetof(struct dirent64, d_name);
            at += entry->d_reclen;
            if (!is_config_name(name))
                continue;
            size_t name_size = strlen(name) + 1;
            if (name_size > NAME_MAX + 1 || listing->length + name_size > NAMES_SIZE)
                return "the names of its files take more than 6 KiB";
            memcpy(listing->names + listing->length, name, name_size);
            listing->length += name_size;
        }
    }
}

/* The first name that sorts after `previous`, or NULL. */
static const char *name_after(const struct listing *listing, const char *previous)
{
    const char *first = NULL, *end = listing->names + listing->length;
    for (const char *name = listing->names; name < end; name += strlen(name) + 1)
        if (strcmp(name, previous) > 0 && (!first || strcmp(name, first) < 0))
            first = name;
    return first;
}

static const char *list(struct listing *listing)
{
    listing->length = 0;
    int fd = sys_open(AT_FDCWD, CONFIG_DIRECTORY, O_RDONLY | O_DIRECTORY, 0);
    if (fd == -EACCES)
        return UNREADABLE;
    if (fd < 0)
        return "the directory cannot be opened";
    const char *refusal = read_names(fd, listing);
    sys_close(fd);
    return refusal;
}

int config_stat(const char *path, struct inode *inode)
{
    int error = inode_at(AT_FDCWD, path, 0, inode);
    if (error == -ENOTDIR || (error == -EACCES && inode_at(AT_FDCWD, "/etc/.", 0, inode) != 0))
        return -ENOENT;
    return error;
}

const char *config_directory_each(void (*visit)(const char *path, void *context), void *context)
{
    struct inode directory;
    int error = config_stat(CONFIG_DIRECTORY, &directory);
    if (error)
        return error == -EACCES ? UNREADABLE : NULL;
    if (!S_ISDIR(directory.mode))
        return "it is not a directory";
    if (!uid_may_be_root(directory.owner))
        return "root does not own the directory";
    if (directory.mode & (S_IWGRP | S_IWOTH))
        return "the directory is writable by its group or by others";

    struct listing *listing = scratch_take();
    if (!listing)
        return "there is no memory to list the directory";
    const char *refusal = list(listing);
    for (const char *name = name_after(listing, ""); name && !refusal;
         name = name_after(listing, name)) {
        memcpy(stpcpy(listing->path, CONFIG_DIRECTORY "/"), name, strlen(name) + 1);
        visit(listing->path, context);
    }
    scratch_return(listing);
    return refusal;
}
