/* The stat and access families. */
#include "libraceguard-lite/wrappers/probe.h"

#include "common/preload/probes.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/track_realpath.h"
#include "libraceguard-lite/names/approvals.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <sys/syscall.h>

struct lookup {
    struct name name;
    enum miss_kind kind;
    struct probe probe;
};

/* Another preload behind us may hold the call for any time after the kernel has answered. */
static struct lookup begin(struct name name, bool follows_links, const void *next)
{
    struct lookup lookup = {name, follows_links ? MISS_BY_STAT : MISS_BY_LSTAT,
                            (struct probe){.time = coarse_clock()}};
    if (follows_links && next && real_is_interposed(next) && guard_is_on() &&
        name_is_valid(name.path)) {
        lookup.kind = MISS_LINKS_KNOWN;
        lookup.probe.links = probe_dangling_links(name);
    }
    return lookup;
}

/* After success or ENOENT the kernel has read the path, so we can. Returns false otherwise. */
static bool note_answer(const struct lookup *lookup, int result)
{
    struct name name = lookup->name;
    if ((result && errno != ENOENT) || is_null(name.path) || !name.path[0] || !guard_is_on())
        return false;
    if (result)
        misses_remember(name, lookup->kind, lookup->probe);
    else
        misses_note_present(name);
    return true;
}

static int end_access(const struct lookup *lookup, int result, int real_ids_mode)
{
    track_other_call();
    if (note_answer(lookup, result) && result == 0 && real_ids_mode)
        approvals_add(lookup->name, real_ids_mode);
    return result;
}

/* `found` has no mode unless the call has succeeded. */
static int end_stat(const struct lookup *lookup, int result, struct looked_at found)
{
    if (!note_answer(lookup, result))
        return result;
    bool follows_links = lookup->kind != MISS_BY_LSTAT;
    if (found.mode)
        looks_remember(lookup->name, found, follows_links, lookup->probe.time);
    resolved_names_count_call();
    track_stat(lookup->name, follows_links, S_ISDIR(found.mode));
    return result;
}

static struct looked_at in_stat(const struct stat *st)
{
    return (struct looked_at){st->st_dev, st->st_ino, st->st_size, st->st_mode, st->st_uid};
}

static struct looked_at in_stat64(const struct stat64 *st)
{
    return (struct looked_at){st->st_dev, st->st_ino, st->st_size, st->st_mode, st->st_uid};
}

static struct looked_at in_statx(const struct statx *st)
{
    uint64_t minor = st->stx_dev_minor;
    uint64_t device = (uint64_t)st->stx_dev_major << 8 | (minor & 0xff) | (minor & ~0xffULL) << 12;
    bool is_known = (st->stx_mask & STATX_TYPE) && (st->stx_mask & STATX_INO);
    return (struct looked_at){device, st->stx_ino, st->stx_size, is_known ? st->stx_mode : 0,
                              st->stx_uid};
}

/* i386's struct stat with 64-bit times begins with these fields. */
static inline struct looked_at in_time64(const void *buffer)
{
    const struct {
        uint64_t device, number;
        uint32_t mode, links, owner, group;
        uint64_t special, size;
    } *st = buffer;
    return (struct looked_at){st->device, st->number, st->size, st->mode, st->owner};
}

/* clang-format off */
#define FOUND(st) _Generic(st, struct stat *: in_stat, struct stat64 *: in_stat64,                 \
                           struct statx *: in_statx, void *: in_time64)(st)
/* clang-format on */

long probe_by_syscall(long (*real)(long, ...), int dirfd, const char *path, int flags,
                      unsigned mask, struct statx *st)
{
    struct lookup lookup = begin(AT(dirfd, path), !(flags & AT_SYMLINK_NOFOLLOW), NULL);
    int result = (int)real(SYS_statx, dirfd, path, flags, mask, st);
    return end_stat(&lookup, result, result ? (struct looked_at){0} : FOUND(st));
}

#define ACCESS(function, dirfd, follows_links, real_ids_mode, parameters, arguments)               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct lookup lookup = begin(AT(dirfd, path), follows_links, REAL(function));              \
        return end_access(&lookup, REAL(function) arguments, real_ids_mode);                       \
    }

#define PROBE(function, dirfd, follows_links, parameters, arguments)                               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct lookup lookup = begin(AT(dirfd, path), follows_links, REAL(function));              \
        int result = REAL(function) arguments;                                                     \
        if (!(follows_links) && result == 0)                                                       \
            apache_note_lstat(path, __builtin_return_address(0));                                  \
        return end_stat(&lookup, result, result ? (struct looked_at){0} : FOUND(st));              \
    }

#include "common/preload/probes.h"
