#include "common/sys/readable.h"

#include "common/sys/sys.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define SMALLEST_PAGE 4096UL

/* rt_sigprocmask copies the set in before it rejects the request, so nothing changes. */
static bool page_is_readable(const void *address)
{
    uintptr_t page = (uintptr_t)address & -SMALLEST_PAGE;
    return page && SYS(rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) != -EFAULT;
}

bool memory_is_readable(const void *start, size_t size)
{
    uintptr_t begin = (uintptr_t)start, end = begin + size;
    for (uintptr_t page = begin & -SMALLEST_PAGE; page < end; page += SMALLEST_PAGE)
        if (!page_is_readable((const void *)page))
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
