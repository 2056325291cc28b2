/* nftw and fts change the working directory by calls that cannot be wrapped. So before the program
 * sees an entry, the directory that libc has moved to is judged by the entry's path.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <fts.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>

typedef int visit_function(const char *path, const void *status, int type, struct FTW *place);

static _Thread_local uint64_t judged_directory;

/* It lies in the frame of the call to nftw, so that no code pointer is left in static memory. */
static _Thread_local const struct visitor {
    visit_function *visit;
    int start; /* the directory that the walk began in */
} * visitor;

/* If the path no longer leads here, someone who could swap it may have had a link in it. */
static struct restriction restriction_for(struct name name, const struct inode *here)
{
    struct resolved resolved;
    struct call call = {
        .name = name, .goal = GOAL_TARGET, .flags = O_DIRECTORY, .prefers_original_call = true};
    int result = resolve(&call, &resolved);
    resolved_release(&resolved);
    bool strayed = result != ORIGINAL_CALL && (result != 0 || !inode_same(&resolved.inode, here));
    return strayed && !resolved.restriction.rules ? restriction_strictest() : resolved.restriction;
}

/* The first `length` bytes of `path` lead from `start` to the working directory. */
static void note_arrival(int start, const char *path, size_t length)
{
    struct inode here;
    if (inode_of(AT_FDCWD, &here) != 0 || inode_identity(&here) == judged_directory)
        return;
    judged_directory = inode_identity(&here);
    while (length > 1 && path[length - 1] == '/')
        length--;
    char *relative = length && length < PATH_MAX ? name_take_prefix(path, length) : NULL;
    if (relative)
        note_handle(AT_FDCWD, restriction_for(AT(start, relative), &here));
    else
        note_handle(AT_FDCWD, restriction_of(length ? AT_FDCWD : start));
    scratch_return(relative);
}

static void note_departure(int start)
{
    judged_directory = 0;
    misses_bind_to_cwd();
    note_handle(start, restriction_of(AT_FDCWD));
}

static void note_return(struct restriction restriction)
{
    judged_directory = 0;
    note_handle(AT_FDCWD, restriction);
}

/* A directory that is reported after its contents is still the working directory. */
static int visit_judged(const char *path, const void *status, int type, struct FTW *place)
{
    const struct visitor *own = visitor;
    note_arrival(own->start, path, type == FTW_DP ? strlen(path) : (size_t)place->base);
    int result = own->visit(path, status, type, place);
    misses_bind_to_cwd();
    visitor = own; /* the program may have walked another tree meanwhile */
    return result;
}

typedef int nftw_function(const char *path, visit_function *visit, int fds, int flags);

static int guard_nftw(const char *path, visit_function *visit, int fds, int flags,
                      nftw_function *real)
{
    if (!(flags & FTW_CHDIR) || !guard_is_on())
        return real(path, visit, fds, flags);
    int start = sys_open(AT_FDCWD, ".", O_RDONLY, 0);
    if (start == -EACCES)
        start = sys_open(AT_FDCWD, ".", O_PATH, 0);
    if (start < 0)
        return real(path, visit, fds, flags);
    note_departure(start);
    const struct visitor own = {visit, start};
    visitor = &own;
    int result = real(path, visit_judged, fds, flags);
    visitor = NULL;
    note_return(restriction_of(start));
    sys_close(start);
    return result;
}

/* Every version of FTS and FTSENT has the fields that are used here in the same place. */
static bool changes_directory(const FTS *tree)
{
    return tree && !(tree->fts_options & FTS_NOCHDIR) && guard_is_on();
}

static void *opened(void *tree)
{
    if (changes_directory(tree))
        note_departure(((FTS *)tree)->fts_rfd);
    return tree;
}

/* The roots, whose two names are one, are reported from the starting directory. */
static void *guard_read(FTS *tree, void *(*real)(void *))
{
    if (changes_directory(tree))
        misses_bind_to_cwd();
    FTSENT *entry = real(tree);
    if (changes_directory(tree) && entry && entry->fts_accpath != entry->fts_path)
        note_arrival(tree->fts_rfd, entry->fts_path, entry->fts_pathlen - entry->fts_namelen);
    else if (changes_directory(tree))
        note_arrival(tree->fts_rfd, "", 0);
    return entry;
}

static int guard_close(FTS *tree, int (*real)(void *))
{
    if (!changes_directory(tree))
        return real(tree);
    struct restriction restriction = restriction_of(tree->fts_rfd);
    misses_bind_to_cwd();
    int result = real(tree);
    note_return(restriction);
    return result;
}

/* The wrappers take other names in C, so that one signature serves every size of file and time. */
#define WALKER(type, function, parameters, body)                                                   \
    DECLARE_REAL(function);                                                                        \
    WRAPPER type wrap_##function parameters __asm__(#function);                                    \
    type wrap_##function parameters                                                                \
    {                                                                                              \
        __typeof__(&wrap_##function) real = real_function(&real_##function);                       \
        return body;                                                                               \
    }

#define WALKERS(nftw, fts_open, fts_read, fts_close)                                               \
    WALKER(int, nftw, (const char *path, visit_function *visit, int fds, int flags),               \
           guard_nftw(path, visit, fds, flags, real))                                              \
    WALKER(void *, fts_open, (char *const *paths, int flags, void *order),                         \
           opened(real(paths, flags, order)))                                                      \
    WALKER(void *, fts_read, (void *tree), guard_read(tree, real))                                 \
    WALKER(int, fts_close, (void *tree), guard_close(tree, real))

WALKERS(nftw, fts_open, fts_read, fts_close)
WALKERS(nftw64, fts64_open, fts64_read, fts64_close)
#if __TIMESIZE == 32
WALKERS(__nftw64_time64, __fts64_open_time64, __fts64_read_time64, __fts64_close_time64)
#endif
