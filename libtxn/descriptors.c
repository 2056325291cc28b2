#include "libtxn/descriptors.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void release(int fd)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

DIR *stream_from(int fd)
{
    if (fd < 0)
        return NULL;
    DIR *stream = fdopendir(fd);
    if (!stream)
        release(fd);
    return stream;
}

const struct dirent *next_entry(DIR *stream)
{
    for (const struct dirent *found; (found = readdir(stream));)
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            return found;
    return NULL;
}
