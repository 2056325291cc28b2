/* link and rename. */
#include "common/sys/sys.h"
#include "libraceguard-lite/names/last_refusal.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <stdio.h>
#include <unistd.h>

/* Returns `dirfd`, or -1 if the program had closed it and our pin has taken its number. */
static int still_closed(int dirfd, const struct change *other)
{
    return dirfd == other->resolved.directory || dirfd == other->resolved.entry ? -1 : dirfd;
}

static bool starts_nowhere(const struct change *change)
{
    struct inode start;
    return inode_of(change->dirfd, &start) == -EBADF &&
           !(name_is_valid(change->path) && change->path[0] == '/');
}

static void note_renamed_to(struct name name)
{
    looks_forget(name);
    misses_forget(name);
    misses_forget_below(name);
}

static int end_both(struct change *old, struct change *new, int result, struct name to)
{
    if (result == 0)
        note_renamed_to(to);
    if (result == 0 && (old->acts & ACT_CREATES)) /* RENAME_EXCHANGE */
        note_renamed_to(AT(old->dirfd, old->path));
    if (old->resolved.refused_a_change && (old->acts & ACT_RENAMES))
        last_refusal_add_destination(to);
    /* A new name that must fail is given a bad dirfd, and change_end replaces the EBADF. But the
     * kernel looks the old name up first, so if that has a bad dirfd too, the EBADF is real. */
    if (new->error && !new->skips_call && starts_nowhere(old))
        new->error = 0;
    return change_end(new, change_end(old, result));
}

/* A new name for a file counts as altering it. */
static void begin_link(struct change *old, struct name name, int flags, const void *next)
{
    if (flags & AT_SYMLINK_FOLLOW || names_its_descriptor(name.path, flags))
        change_file(old, name, ACT_ALTERS, flags & AT_EMPTY_PATH, FORM_AT, next);
    else
        change_in_parent(old, name, ACT_ALTERS, next, NULL);
}

static unsigned acts_on_old_name(unsigned flags)
{
    return ACT_REMOVES | ACT_RENAMES | (flags & RENAME_EXCHANGE ? ACT_CREATES : 0);
}

static unsigned acts_on_new_name(unsigned flags)
{
    if (flags & RENAME_EXCHANGE)
        return acts_on_old_name(flags);
    return flags & RENAME_NOREPLACE ? ACT_CREATES : ACT_CREATES | ACT_REMOVES;
}

#define TWO_NAMES(function, begin_old, tofd, acts, parameters, arguments, pinned_call)             \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct change old, new;                                                                    \
        begin_old;                                                                                 \
        change_in_parent(&new, AT(still_closed(tofd, &old), to), acts, REAL(function), &old);      \
        old.dirfd = still_closed(old.dirfd, &new);                                                 \
        int result = -1;                                                                           \
        if (!old.skips_call && !new.skips_call)                                                    \
            result = old.pinned || new.pinned ? pinned_call : REAL(function) arguments;            \
        return end_both(&old, &new, result, AT(tofd, to));                                         \
    }

#define LINK(function, fromfd, tofd, flags, ...)                                                   \
    TWO_NAMES(function, begin_link(&old, AT(fromfd, from), flags, REAL(function)), tofd,           \
              ACT_CREATES, __VA_ARGS__)

#define RENAME(function, fromfd, tofd, flags, ...)                                                 \
    TWO_NAMES(                                                                                     \
        function,                                                                                  \
        change_in_parent(&old, AT(fromfd, from), acts_on_old_name(flags), REAL(function), NULL),   \
        tofd, acts_on_new_name(flags), __VA_ARGS__)

#define BOTH old.dirfd, old.path, new.dirfd, new.path

/* clang-format off */
LINK(linkat, fromfd, tofd, flags,
     (int fromfd, const char *from, int tofd, const char *to, int flags),
     (fromfd, from, tofd, to, flags), REAL(linkat)(BOTH, flags))
LINK(link, AT_FDCWD, AT_FDCWD, 0,
     (const char *from, const char *to), (from, to), REAL(linkat)(BOTH, 0))

RENAME(renameat2, fromfd, tofd, flags,
       (int fromfd, const char *from, int tofd, const char *to, unsigned flags),
       (fromfd, from, tofd, to, flags), REAL(renameat2)(BOTH, flags))
RENAME(renameat, fromfd, tofd, 0,
       (int fromfd, const char *from, int tofd, const char *to),
       (fromfd, from, tofd, to), REAL(renameat)(BOTH))
RENAME(rename, AT_FDCWD, AT_FDCWD, 0,
       (const char *from, const char *to), (from, to), REAL(renameat)(BOTH))
/* clang-format on */
