/* The stat and access families. */
#include "common/probes.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/rules/swap.h"
#include "libraceguard-lite/wrappers/wrapper.h"

/* After ENOENT the kernel has read the path, so we can. */
__attribute__((noinline)) static int failed(struct name name, bool follows_links, int64_t before)
{
    if (errno == ENOENT && !is_null(name.path) && name.path[0] && guard_is_on())
        cache_remember(name, follows_links ? MISS_THROUGH_LINKS : MISS_EXACT, before);
    return -1;
}

__attribute__((noinline)) static void approved(struct name name, int mode)
{
    if (!is_null(name.path) && name.path[0] && guard_is_on())
        swap_approve(name, mode);
}

#define ACCESS(function, dirfd, follows_links, real_ids_mode, parameters, arguments)               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        int64_t before = cache_clock();                                                            \
        int result = REAL(function) arguments;                                                     \
        if (result == -1)                                                                          \
            return failed(AT(dirfd, path), follows_links, before);                                 \
        if (result == 0 && (real_ids_mode) != 0)                                                   \
            approved(AT(dirfd, path), real_ids_mode);                                              \
        return result;                                                                             \
    }

#define PROBE(function, dirfd, follows_links, ...)                                                 \
    ACCESS(function, dirfd, follows_links, 0, __VA_ARGS__)

#include "common/probes.h"
