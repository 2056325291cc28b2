/* Asking the kernel costs a system call. The break heap and the live part of the main stack have no
 * holes, so we do not ask about those until the program has protected some of either.
 */
#include "libraceguard-lite/guard/readable.h"

#include "common/sys.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096
/* The kernel maps nothing else this close to the top of the stack. */
#define STACK_REACH (1 << 20)

extern char *current_break __asm__("__curbrk");

static uintptr_t heap_start = UINTPTR_MAX, stack_top;
static bool has_holes;

void readable_start(void)
{
    heap_start = (uintptr_t)sbrk(0);
    stack_top = getauxval(AT_RANDOM);
}

void readable_note_protection(const void *start, size_t size)
{
    uintptr_t begin = (uintptr_t)start, end = begin + size;
    if ((begin < (uintptr_t)current_break && end > heap_start) ||
        (begin < stack_top && end > stack_top - STACK_REACH))
        __atomic_store_n(&has_holes, true, __ATOMIC_SEQ_CST);
}

static bool is_ordinary_memory(uintptr_t address)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    return !__atomic_load_n(&has_holes, __ATOMIC_RELAXED) &&
           ((address >= heap_start && address < (uintptr_t)current_break) ||
            (address >= frame && address < stack_top && stack_top - frame < STACK_REACH));
}

/* The kernel copies the set in before it rejects the request, so nothing changes. */
static bool page_is_readable(const char *address)
{
    uintptr_t page = (uintptr_t)address & ~(uintptr_t)(SMALLEST_PAGE - 1);
    return is_ordinary_memory((uintptr_t)address) ||
           (page && SYS(rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) != -EFAULT);
}

bool memory_is_readable(const void *start, size_t size)
{
    return page_is_readable(start) && page_is_readable((const char *)start + size - 1);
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
