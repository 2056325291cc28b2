/* Making a call other than open on a path that the rules have cleared.
 *
 *     place_parent(&at, name, ACT_CREATES, REAL(mkdir));
 *     int result = at.pinned ? REAL(mkdirat)(at.dirfd, at.path, mode) : REAL(mkdir)(path, mode);
 *     return place_end(&at, result);
 *
 * If the path does not resolve or is refused, `at` names something that cannot resolve either. The
 * call then checks its other arguments as it would have, and place_end supplies the error.
 */
#pragma once

#include "common/fs/path.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/limits.h"

struct place {
    bool pinned; /* if not, the next three are as the program gave them */
    int dirfd;
    const char *path;
    int flags;

    int fd;              /* the pinned directory or object, or -1 */
    bool through_procfs; /* the way there has a link in procfs */
    struct name cleared; /* the name whose parent that is, if it needed no walk */
    int error, stand_in;
    bool is_over; /* no call is to be made: it has failed with `error`, or else has been made */
    struct proc_name proc;
    unsigned acts;
    struct limit limit; /* for a working directory that is reached this way */
};

/* How a call can be aimed at a pinned object. */
enum aim {
    AIM_AT,        /* an *at call that takes AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH */
    AIM_AT_NAME,   /* an *at call that does not take AT_EMPTY_PATH */
    AIM_CHMOD,     /* the first from Linux 7.0, and the second before */
    AIM_TIMES,     /* the same, from Linux 5.8 */
    AIM_NAME,      /* a call that takes a path alone, and follows it */
    AIM_DIRECTORY, /* a call that takes `fd` */
};

/* `next` is the function that the wrapper stands in front of, or NULL to have the program's own
 * call wherever that is safe. `flags` may hold AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
 * Both keep errno. */
void place_parent(struct place *place, struct name name, unsigned acts, const void *next);
void place_object(struct place *place, struct name name, unsigned acts, int flags, enum aim aim,
                  const void *next);

/* place_parent for a call's second name. It may borrow the first one's descriptor. */
void place_second_parent(struct place *place, struct name name, unsigned acts, const void *next,
                         const struct place *first);

/* place_object for chmod, which may make the call itself. */
void place_chmod(struct place *place, struct name name, mode_t mode, int flags, const void *next);

int place_end(struct place *place, int result);

/* In place of place_end, where no call has been made that needs its errno put right. */
void place_release(struct place *place);

/* Whether an *at call with this path and these flags acts on its descriptor. */
bool names_its_descriptor(const char *path, int flags);
