#include "common/sys/sys.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define SMALLEST_PAGE 4096UL

SEALED bool readable_asks_by_stat;

/* rt_sigprocmask copies the set in before it rejects the request, so nothing changes. stat reads up
 * to the next zero byte, which all that we ask about has before its end. */
static bool page_is_readable(const void *address)
{
    struct stat64 unused;
    uintptr_t page = (uintptr_t)address & -SMALLEST_PAGE;
    if (page && readable_asks_by_stat)
        return SYS(newfstatat, AT_FDCWD, address, &unused, AT_SYMLINK_NOFOLLOW) != -EFAULT;
    return page && SYS(rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) != -EFAULT;
}

bool memory_is_readable(const void *start, size_t size)
{
    uintptr_t begin = (uintptr_t)start, end = begin + size;
    for (uintptr_t at = begin; at < end; at = (at & -SMALLEST_PAGE) + SMALLEST_PAGE)
        if (!page_is_readable((const void *)at))
            return false;
    return end >= begin;
}

bool name_is_valid(const char *path)
{
    for (size_t length = 0; length < PATH_MAX && page_is_readable(path + length);) {
        size_t in_page = SMALLEST_PAGE - (uintptr_t)(path + length) % SMALLEST_PAGE;
        const char *end = memchr(path + length, '\0', in_page);
        if (end)
            return end != path && end - path < PATH_MAX;
        length += in_page;
    }
    return false;
}
