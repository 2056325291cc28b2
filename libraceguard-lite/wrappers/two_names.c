/* link and rename. */
#include "common/inode.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/readable.h"
#include "libraceguard-lite/wrappers/change.h"

#include <stdio.h>
#include <unistd.h>

/* A descriptor that the program has closed must not come to mean what we pinned. */
static int still_closed(int dirfd, const struct place *other)
{
    return dirfd == other->fd ? -1 : dirfd;
}

static bool starts_nowhere(const struct place *place)
{
    struct inode start;
    return inode_of(place->dirfd, &start) == -EBADF &&
           !(name_is_valid(place->path) && place->path[0] == '/');
}

/* The kernel looks the old name up first, so an EBADF from that is not the new one's stand-in. */
static int end_both(struct place *old, struct place *new, int result)
{
    if (new->error && !new->blocked && starts_nowhere(old))
        new->error = 0;
    return place_end(new, place_end(old, result));
}

#define TWO_NAMES(function, fromfd, tofd, follows, parameters, arguments, pinned_call)             \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct place old, new;                                                                     \
        if (follows)                                                                               \
            place_object(&old, AT(fromfd, from), 0, AIM_AT_NAME, REAL(function));                  \
        else                                                                                       \
            place_parent(&old, AT(fromfd, from), REAL(function));                                  \
        place_parent(&new, AT(still_closed(tofd, &old), to), REAL(function));                      \
        old.dirfd = still_closed(old.dirfd, &new);                                                 \
        int result = old.blocked || new.blocked ? -1                                               \
                     : old.pinned || new.pinned ? pinned_call                                      \
                                                : REAL(function) arguments;                        \
        if (end_both(&old, &new, result) == 0)                                                     \
            cache_forget(AT(tofd, to));                                                            \
        return result;                                                                             \
    }

#define BOTH old.dirfd, old.path, new.dirfd, new.path

/* clang-format off */
TWO_NAMES(linkat, fromfd, tofd, flags & AT_SYMLINK_FOLLOW,
          (int fromfd, const char *from, int tofd, const char *to, int flags),
          (fromfd, from, tofd, to, flags), REAL(linkat)(BOTH, flags))
TWO_NAMES(link, AT_FDCWD, AT_FDCWD, false,
          (const char *from, const char *to), (from, to), REAL(linkat)(BOTH, 0))

TWO_NAMES(renameat2, fromfd, tofd, false,
          (int fromfd, const char *from, int tofd, const char *to, unsigned flags),
          (fromfd, from, tofd, to, flags), REAL(renameat2)(BOTH, flags))
TWO_NAMES(renameat, fromfd, tofd, false,
          (int fromfd, const char *from, int tofd, const char *to),
          (fromfd, from, tofd, to), REAL(renameat)(BOTH))
TWO_NAMES(rename, AT_FDCWD, AT_FDCWD, false,
          (const char *from, const char *to), (from, to), REAL(renameat)(BOTH))
/* clang-format on */
