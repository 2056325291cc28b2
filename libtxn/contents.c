#include "libtxn/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <unistd.h>

#define BLOCK 4096
#define PIECE (64L << 20)
#define BUFFER 8192

/* The kernel grants a read lease only while there is no writer, whoever that may be. A writer who
 * comes in that instant makes it signal us, so we choose a signal that is ignored by default. */
enum writers contents_writers(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? A_WRITER : WRITERS_UNKNOWN;
    return NO_WRITER;
}

void contents_drop_lease(int fd)
{
    fcntl(fd, F_SETLEASE, F_UNLCK);
}

bool ctime_can_miss_writes(int directory)
{
    struct statfs system;
    return fstatfs(directory, &system) != 0 || system.f_type == TMPFS_MAGIC ||
           system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Moves `*start` to the next data, and returns where that ends; 0 if there is none, or -1. */
static off_t next_data(int fd, off_t size, off_t *start)
{
    if (*start >= size)
        return 0;
    if (size <= BLOCK)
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

bool contents_copy(int from, int to, off_t size, bool (*copied)(void *context, off_t bytes),
                   void *context)
{
    off_t at = 0, end;
    while ((end = next_data(from, size, &at)) > 0) {
        for (off_t out = at; at < end;) {
            ssize_t count = copy_file_range(from, &at, to, &out, MIN(end - at, PIECE), 0);
            if (count < 0 || !copied(context, count))
                return false;
            if (count == 0) /* the original has shrunk, which its ctime will show */
                return true;
        }
    }
    return end == 0 && (at == size || ftruncate(to, size) == 0);
}

static size_t piece_of(off_t start, off_t end)
{
    return (size_t)MIN(end - start, BUFFER);
}

/* Zero bytes add nothing to the sum, as reading a hole through a mapping can turn it into data. */
uint64_t contents_sum(int fd, off_t size)
{
    uint64_t sum = 0;
    off_t at = 0, end;
    while ((end = next_data(fd, size, &at)) > 0) {
        for (; at < end; at += (off_t)piece_of(at, end)) {
            uint64_t words[BUFFER / sizeof sum] = {0};
            ssize_t count = pread(fd, words, piece_of(at, end), at);
            if (count < 0)
                return 0;
            for (size_t i = 0; i * sizeof sum < (size_t)count; i++) {
                uint64_t place = (uint64_t)at + i * sizeof sum;
                uint64_t mixed = words[i] * (place * UINT64_C(0x9e3779b97f4a7c15) + 1);
                sum += (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
            }
        }
    }
    if (end < 0)
        return 0;
    return MAX(sum, 1); /* 0 stands for failure */
}

/* Compares where `a` has data, and says how much that is. */
static bool data_is_in_both(int a, int b, off_t size, off_t *total)
{
    char first[BUFFER], second[BUFFER];
    off_t at = 0, end;
    while ((end = next_data(a, size, &at)) > 0) {
        for (ssize_t count; at < end; at += count, *total += count) {
            count = pread(a, first, piece_of(at, end), at);
            if (count <= 0 || pread(b, second, (size_t)count, at) != count ||
                memcmp(first, second, (size_t)count) != 0)
                return false;
        }
    }
    return end == 0;
}

bool contents_are_equal(int a, int b, off_t size)
{
    off_t compared = 0;
    return data_is_in_both(a, b, size, &compared) &&
           (compared == size || data_is_in_both(b, a, size, &compared));
}

uint64_t fnv1a(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}
