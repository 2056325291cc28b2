/* So that the clock outlasts 2038 on a 32-bit processor. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "libraceguard-lite/names/dangling.h"

#include "common/config/settings.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

int64_t coarse_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Fails with -EEXIST once the name has proved to lead somewhere. */
static int step(struct walk *walk, uint64_t *links)
{
    walk_next(walk);
    int error = walk_look(walk);
    if (error)
        return error;
    if (!walk_is_at_link(walk))
        return walk->remaining ? walk_enter(walk) : -EEXIST;
    error = walk_follow(walk);
    if (!walk->remaining)
        *links |= probe_link_bits(walk->link_id);
    return error;
}

uint64_t probe_dangling_links(struct name name)
{
    struct inode entry;
    if (inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &entry) != 0 || !S_ISLNK(entry.mode))
        return 0;
    struct walk walk = {
        .start = name.dirfd, .path = name.path, .trusts = uid_is_trusted, .follows_last = true};
    uint64_t links = 0;
    int error = walk_begin(&walk);
    while (!error)
        error = step(&walk, &links);
    walk_end(&walk);
    return error == -ENOENT ? links : 0;
}
