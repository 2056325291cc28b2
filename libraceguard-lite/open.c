/* The guard must not race: an entry is pinned, judged, and then opened only if the name still
 * leads to that very file. Nothing is truncated before that is known.
 */
#include "libraceguard-lite/open.h"

#include "common/path.h"
#include "common/sys.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/next_open.h"
#include "libraceguard-lite/resolve.h"

#include <errno.h>
#include <pthread.h>

#define MAX_TRIES 64
#define CHANGED (-4097) /* the name changed under us: start again */

/* Unlike pthread_cleanup_push, these also run when a signal handler jumps out with longjmp. */
void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *buffer, int run) __asm__("_pthread_cleanup_pop");

static bool is_exclusive(int flags)
{
    return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

/* O_RDONLY | O_TRUNC truncates too, but leaves no descriptor that ftruncate would take. */
static int truncate_opened(int fd, int flags)
{
    struct proc_name proc;
    int access = flags & O_ACCMODE;
    if (access != O_WRONLY && access != O_RDWR && path_through_proc(fd, &proc))
        return (int)SYS(truncate, proc.text, 0);
    return (int)SYS(ftruncate, fd, 0);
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
    if (walk->slash && (flags & O_CREAT))
        return -EISDIR;
    if (walk->entry < 0 && !(flags & O_CREAT))
        return -ENOENT;
    if (walk->slash && !S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    int error = walk_free_lowest_descriptor(walk);
    if (error)
        return error;
    if (walk->entry >= 0)
        return open_pinned(walk, flags, mode);

    struct name name = {walk->dir, walk->name};
    int fd = next_open(name, flags | O_EXCL, mode);
    if (fd >= 0)
        cache_forget(name);
    return fd == -EEXIST ? CHANGED : fd;
}

static void end_walk(void *walk)
{
    walk_end(walk);
}

static int open_by_walking(struct name name, struct appeared appeared, int flags, mode_t mode)
{
    struct resolution resolution = {
        .name = name, .follow = !(flags & O_NOFOLLOW), .appeared = &appeared};
    struct _pthread_cleanup_buffer cleanup;
    int result = resolve(&resolution);
    cleanup_push(&cleanup, end_walk, &resolution.walk);
    if (result == -EAGAIN)
        result = CHANGED;
    else if (result == 0)
        result = open_resolved(&resolution, flags, mode);
    cleanup_pop(&cleanup, true);
    return result;
}

static int open_remembered(struct name name, struct misses misses, int flags, mode_t mode)
{
    int result = flags & O_CREAT ? next_open(name, flags | O_EXCL, mode) : -EEXIST;
    if (result != -EEXIST)
        return result;
    result = CHANGED;
    for (int tries = 0; result == CHANGED && tries < MAX_TRIES; tries++)
        result =
            open_by_walking(name, (struct appeared){.name = name, .misses = misses}, flags, mode);
    if (result == CHANGED)
        return refuse(&(struct objection){"appeared", name, "the name keeps changing"}) ? -EEXIST
                                                                                        : PASS;
    if (result != -EMFILE && result != -ENOMEM)
        return result;
    const char *reason = "no descriptor or memory is free to pin the file";
    if (!appeared_looks_harmless(name))
        return refuse(&(struct objection){"appeared", name, reason}) ? result : PASS;
    report_unguarded(name, reason);
    return PASS;
}

int guard_open(struct name name, int flags, mode_t mode)
{
    struct misses misses;
    if (!(flags & (O_CREAT | O_TRUNC)) || (flags & O_PATH) || is_exclusive(flags) ||
        cache_is_empty() || !guard_is_on() || !name_is_valid(name.path) ||
        !cache_find(name, &misses))
        return PASS;
    int saved = errno;
    int result = open_remembered(name, misses, flags, mode);
    if (result >= 0)
        note_opened(name, flags);
    errno = saved;
    return result;
}

void note_opened(struct name name, int flags)
{
    if ((flags & O_CREAT) && !(flags & O_PATH))
        cache_forget(name);
}
