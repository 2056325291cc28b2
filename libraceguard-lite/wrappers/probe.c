/* The stat and access families. */
#include "common/probes.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/rules/swap.h"
#include "libraceguard-lite/wrappers/wrapper.h"

/* After ENOENT the kernel has read the path, so we can. */
static int probed(int result, struct name name, bool follows_links, int64_t before)
{
    if (result == -1 && errno == ENOENT && !is_null(name.path) && name.path[0] && guard_is_on())
        cache_remember(name, follows_links ? MISS_THROUGH_LINKS : MISS_EXACT, before);
    return result;
}

static int approved(int result, struct name name, int mode)
{
    if (result == 0 && mode && !is_null(name.path) && name.path[0] && guard_is_on())
        swap_approve(name, mode);
    return result;
}

#define ACCESS(function, dirfd, follows_links, real_ids_mode, parameters, arguments)               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        int64_t before = cache_clock();                                                            \
        int result = probed(REAL(function) arguments, AT(dirfd, path), follows_links, before);     \
        return approved(result, AT(dirfd, path), real_ids_mode);                                   \
    }

#define PROBE(function, dirfd, follows_links, ...)                                                 \
    ACCESS(function, dirfd, follows_links, 0, __VA_ARGS__)

#include "common/probes.h"
