/* Small helpers over the C library. */
#include "libtxn/tree.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define SMALLEST_HOLE 4096

void close_fd(int fd)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

bool stat_node(struct node node, struct statx *status)
{
    int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
    if (node.fd >= 0)
        return statx(node.fd, "", flags, STATX_BASIC_STATS, status) == 0;
    return statx(node.parent, node.name, flags, STATX_BASIC_STATS, status) == 0;
}

FILE *file_from(int fd, const char *mode)
{
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (!file)
        close_fd(fd);
    return file;
}

DIR *stream_from(int fd)
{
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        close_fd(fd);
    return stream;
}

const struct dirent *next_entry(DIR *stream)
{
    if (!stream)
        return NULL;
    errno = 0;
    for (const struct dirent *found; (found = readdir(stream));)
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            return found;
    int error = errno;
    closedir(stream);
    errno = error;
    return NULL;
}

long count_entries(int directory)
{
    long count = 0;
    DIR *stream = stream_from(openat(directory, ".", OPEN_DIRECTORY));
    while (next_entry(stream))
        count++;
    return stream ? count : -1;
}

bool link_is_below(int directory, const char *link, const char *path)
{
    char text[PATH_MAX];
    size_t length = strlen(path);
    ssize_t size = readlinkat(directory, link, text, sizeof text - 1);
    text[size < 0 ? 0 : size] = '\0';
    return strncmp(text, path, length) == 0 && (text[length] == '/' || text[length] == '\0');
}

off_t next_data(int fd, off_t size, off_t *start)
{
    if (*start >= size)
        return 0;
    if (size <= SMALLEST_HOLE)
        return size;
    off_t data = lseek(fd, *start, SEEK_DATA), hole = -1;
    if (data >= 0)
        hole = lseek(fd, data, SEEK_HOLE);
    if (hole < 0 && errno != ENXIO)
        return -1;
    if (hole < 0 || data >= size)
        return 0;
    *start = data;
    return MIN(hole, size);
}

int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

int64_t latest_ctime(int64_t changed)
{
    return changed % SECOND == 0 ? changed + SECOND - 1 : changed;
}

int64_t file_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

uint64_t fnv1a(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* The room is doubled whenever the count reaches a power of two. */
bool vector_add(struct vector *vector, const void *item)
{
    if (powerof2(vector->count)) {
        void *larger = reallocarray(vector->items, 2 * vector->count + 1, vector->item_size);
        if (!larger)
            return false;
        vector->items = larger;
    }
    memcpy((char *)vector->items + vector->count++ * vector->item_size, item, vector->item_size);
    return true;
}

void vector_sort(struct vector *vector)
{
    if (vector->items)
        qsort(vector->items, vector->count, vector->item_size, vector->compare);
}

const void *vector_find(const struct vector *sorted, const void *item)
{
    if (!sorted->items)
        return NULL;
    return bsearch(item, sorted->items, sorted->count, sorted->item_size, sorted->compare);
}
