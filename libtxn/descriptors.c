#include "libtxn/descriptors.h"

#include "common/sys/kernel.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void close_fd(int fd)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

/* Before Linux 5.8 we try to rename ".". That always fails, and with EXDEV only across mounts. */
bool is_mount_root(int parent, const char *name, const struct statx *status)
{
    if (status->stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
        return status->stx_attributes & STATX_ATTR_MOUNT_ROOT;
    int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool crosses = fd >= 0 && renameat(fd, ".", parent, ".") != 0 && errno == EXDEV;
    close_fd(fd);
    return crosses;
}

DIR *stream_from(int fd)
{
    if (fd < 0)
        return NULL;
    DIR *stream = fdopendir(fd);
    if (!stream)
        close_fd(fd);
    return stream;
}

const struct dirent *next_entry(DIR *stream)
{
    for (const struct dirent *found; (found = readdir(stream));)
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            return found;
    return NULL;
}

long count_entries(int directory)
{
    DIR *stream = stream_from(openat(directory, ".", OPEN_DIRECTORY));
    if (!stream)
        return -1;
    long count = 0;
    while (next_entry(stream))
        count++;
    closedir(stream);
    return count;
}
