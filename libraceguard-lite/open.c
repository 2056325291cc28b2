/* The guard must not race: an entry is pinned, judged, and then opened only if the name still
 * leads to that very file. Nothing is truncated before that is known.
 */
#include "libraceguard-lite/open.h"

#include "common/path.h"
#include "common/real.h"
#include "common/sys.h"
#include "libraceguard-lite/approvals.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/next_open.h"
#include "libraceguard-lite/readable.h"
#include "libraceguard-lite/resolve.h"
#include "libraceguard-lite/rules/swap.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#define MAX_TRIES 64
#define CHANGED (-4097) /* the name changed under us: start again */

struct request {
    struct name name;
    int flags;
    mode_t mode;
    int rights;
    bool by_name; /* the caller could not use a descriptor */
    bool remembered;
    struct misses misses;
};

/* Unlike pthread_cleanup_push, these also run when a signal handler jumps out with longjmp. */
void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *buffer, int run) __asm__("_pthread_cleanup_pop");

static bool is_exclusive(int flags)
{
    return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

/* O_RDONLY | O_TRUNC truncates too, but leaves no descriptor that ftruncate would take. Unlike
 * those two, truncate does not touch a file that is empty already. */
static int truncate_opened(int fd, int flags)
{
    static const struct timespec now[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    struct proc_name proc;
    int access = flags & O_ACCMODE;
    if (access == O_WRONLY || access == O_RDWR || !path_through_proc(fd, &proc))
        return (int)SYS(ftruncate, fd, 0);
    int error = (int)SYS(truncate, proc.text, 0);
    if (!error)
        SYS(utimensat, fd, NULL, now, 0);
    return error;
}

static int open_pinned(const struct walk *walk, int flags, mode_t mode)
{
    struct name name = {walk->dir, walk->name};
    struct inode opened;
    bool truncate = (flags & O_TRUNC) && S_ISREG(walk->inode.mode);
    if (S_ISDIR(walk->inode.mode) && (flags & O_TRUNC))
        return -EISDIR;
    int fd = walk->magic ? next_open(name, flags & ~(O_TRUNC | O_NOFOLLOW), mode)
                         : next_open_entry(name, flags & ~O_TRUNC, mode);
    /* The kernel checks the right to truncate before the right to O_NOATIME. */
    if (fd == -EPERM && truncate &&
        SYS(faccessat2, walk->entry, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == -EACCES)
        return -EACCES;
    if (fd < 0)
        return fd == -ELOOP && !S_ISLNK(walk->inode.mode) ? CHANGED : fd;

    int error = inode_of(fd, &opened);
    if (!error && !inode_same(&opened, &walk->inode))
        error = CHANGED;
    if (!error && truncate)
        error = truncate_opened(fd, flags);
    if (error)
        sys_close(fd);
    return error ? error : fd;
}

static int open_resolved(struct resolution *resolution, int flags, mode_t mode)
{
    struct walk *walk = &resolution->walk;
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return next_open((struct name){walk->entry, "."}, flags, mode);
    if (walk->entry >= 0 && is_exclusive(flags))
        return -EEXIST;
    /* With these, a link that has just taken the entry's place would not give ELOOP. */
    bool hides_link = walk->slash || (flags & (O_PATH | O_DIRECTORY));
    if (walk->entry >= 0 && (resolution->judged || walk->magic || hides_link))
        return open_pinned(walk, flags, mode);

    struct name name = {walk->dir, walk->name};
    int fd = next_open_entry(name, flags | (resolution->judged ? O_EXCL : 0), mode);
    if (fd >= 0)
        note_opened(name, flags);
    if (resolution->judged)
        return fd == -EEXIST && !is_exclusive(flags) ? CHANGED : fd;
    return fd == -ELOOP && resolution->goal == GOAL_TARGET ? CHANGED : fd;
}

static void end_walk(void *walk)
{
    walk_end(walk);
}

static bool only_reads(int flags)
{
    return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC | O_DIRECTORY | O_PATH));
}

static int open_by_walking(const struct request *request)
{
    int flags = request->flags;
    struct appeared appeared = {.name = request->name, .misses = request->misses};
    struct resolution resolution = {
        .name = request->name,
        .goal = (flags & O_NOFOLLOW) || is_exclusive(flags) ? GOAL_ENTRY : GOAL_TARGET,
        .only_reads = only_reads(flags),
        .opens = true,
        .creates = flags & O_CREAT,
        .needs_directory = flags & O_DIRECTORY,
        .rights = request->rights,
        .appeared = request->remembered ? &appeared : NULL};
    struct _pthread_cleanup_buffer cleanup;
    if (request->by_name)
        return resolve_by_name(&resolution, -ENOSYS);
    int result = resolve(&resolution);
    cleanup_push(&cleanup, end_walk, &resolution.walk);
    int error = result == 0 ? walk_free_lowest_descriptor(&resolution.walk) : 0;
    if (result == -EAGAIN)
        result = CHANGED;
    else if (result == 0 && !error)
        result = open_resolved(&resolution, flags, request->mode);
    cleanup_pop(&cleanup, true);
    return error || result == -ENOSYS ? resolve_by_name(&resolution, error ? error : result)
                                      : result;
}

static int open_slowly(const struct request *request)
{
    /* The kernel rejects bad flags before it looks at the path. */
    if (sys_open(-1, "x", request->flags, 0) == -EINVAL)
        return PASS;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        int result = open_by_walking(request);
        if (result != CHANGED)
            return result;
    }
    const char *rule = request->remembered ? "appeared" : request->rights ? "swap" : "foreign-link";
    if (!refuse(&(struct objection){
            .rule = rule, .name = request->name, .reason = "the name keeps changing"}))
        return PASS;
    return request->remembered ? -EEXIST : -EACCES;
}

/* Most paths have no link, and under most remembered names nothing has appeared. */
static int open_checked(const struct request *request, const void *next)
{
    int flags = request->flags | (request->remembered ? O_EXCL : 0);
    if (!request->rights && !request->by_name && (!request->remembered || (flags & O_CREAT)) &&
        !(next && real_is_interposed(next))) {
        int fd = next_open_without_links(request->name, flags, request->mode);
        if (fd != -ELOOP && fd != -ENOSYS && !(fd == -EEXIST && request->remembered))
            return fd;
    }
    return name_is_valid(request->name.path) ? open_slowly(request) : PASS;
}

static int guard(struct name name, int flags, mode_t mode, const void *next, bool by_name)
{
    if (flags & O_PATH)
        flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    struct request request = {.name = name, .flags = flags, .mode = mode, .by_name = by_name};
    bool may_be_remembered =
        (flags & (O_CREAT | O_TRUNC)) && !is_exclusive(flags) && !cache_is_empty();
    if (may_be_remembered || approvals_exist()) {
        if (!name_is_valid(name.path))
            return PASS;
        request.remembered = may_be_remembered && cache_find(name, &request.misses);
        request.rights = swap_rights(name, flags);
    }
    if (only_reads(flags) && !request.rights)
        return PASS;

    int saved = errno;
    int result = open_checked(&request, next);
    if (result >= 0 && (request.remembered || !may_be_remembered || settings()->raceguard_strict))
        note_opened(name, flags);
    errno = saved;
    return result;
}

static bool is_exempt(int flags)
{
    return (only_reads(flags) && !approvals_exist()) || !guard_is_on();
}

int guard_open(struct name name, int flags, mode_t mode, const void *next)
{
    return is_exempt(flags) ? PASS : guard(name, flags, mode, next, false);
}

int guard_open_stream(struct name name, int flags, const void *next, bool cancellable)
{
    if (is_exempt(flags))
        return PASS;
    int state = PTHREAD_CANCEL_ENABLE;
    if (!cancellable)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    bool by_name =
        sandbox_forbids_call(SYS_fcntl, (const long[6]){STDERR_FILENO + 1, F_GETFL}) ||
        sandbox_forbids_call(SYS_fcntl, (const long[6]){STDERR_FILENO + 1, F_SETFD, FD_CLOEXEC});
    int result = guard(name, flags, DEFFILEMODE, next, by_name);
    if (!cancellable)
        pthread_setcancelstate(state, NULL);
    return result;
}

void note_opened(struct name name, int flags)
{
    if ((flags & O_CREAT) && !(flags & O_PATH))
        cache_forget(name);
}
