/* The stat and access families. */
#include "common/preload/probes.h"
#include "common/sys/readable.h"
#include "libraceguard-lite/names/approvals.h"
#include "libraceguard-lite/wrappers/wrapper.h"

struct asking {
    struct name name;
    enum miss_kind kind;
    struct probe probe;
};

/* Another preload behind us may hold the call for any time after the kernel has answered. */
static struct asking begin(struct name name, bool follows_links, const void *next)
{
    struct asking asking = {name, follows_links ? MISS_THROUGH_LINKS : MISS_EXACT,
                            (struct probe){.time = probe_clock()}};
    if (follows_links && real_is_interposed(next) && guard_is_on() && name_is_valid(name.path)) {
        asking.kind = MISS_LINKS_KNOWN;
        asking.probe.links = probe_dangling_links(name);
    }
    return asking;
}

/* After success or ENOENT the kernel has read the path, so we can. */
static int end(const struct asking *asking, int result, int real_ids_mode)
{
    struct name name = asking->name;
    bool missed = result == -1 && errno == ENOENT, approved = result == 0 && real_ids_mode;
    if (!(missed || approved) || is_null(name.path) || !name.path[0] || !guard_is_on())
        return result;
    if (missed)
        misses_remember(name, asking->kind, asking->probe);
    else
        approvals_add(name, real_ids_mode);
    return result;
}

#define ACCESS(function, dirfd, follows_links, real_ids_mode, parameters, arguments)               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct asking asking = begin(AT(dirfd, path), follows_links, REAL(function));              \
        return end(&asking, REAL(function) arguments, real_ids_mode);                              \
    }

#define PROBE(function, dirfd, follows_links, ...)                                                 \
    ACCESS(function, dirfd, follows_links, 0, __VA_ARGS__)

#include "common/preload/probes.h"
