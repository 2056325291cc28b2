/* Making a call other than open on what the rules have allowed.
 *
 *     change_in_parent(&at, name, ACT_CREATES, REAL(mkdir));
 *     int result = at.pinned ? REAL(mkdirat)(at.dirfd, at.path, mode) : REAL(mkdir)(path, mode);
 *     return change_end(&at, result);
 *
 * If the path does not resolve or is refused, `at` names something that cannot resolve either. The
 * call then checks its other arguments as it would have, and change_end supplies the error.
 * Everything else here keeps errno.
 */
#pragma once

#include "common/fs/fs.h"
#include "libraceguard-lite/guard/call.h"

struct change {
    bool pinned; /* if not, the next three are as the program gave them */
    int dirfd;
    const char *path;
    int flags;

    int error;          /* an errno, if the call must fail */
    int expected_errno; /* the errno that the call will give in its place */
    bool skips_call;    /* it has failed, and no call is to be made */

    unsigned acts;
    bool by_real_name; /* it is on a file, and no watched link led there */
    struct resolved resolved;
    struct proc_name proc;
};

/* How a call can be made on a pinned file. Each but the last can go by its name under /proc. */
enum form {
    FORM_EMPTY_PATH, /* an *at call that takes AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH */
    FORM_TIMES,      /* utimensat, which takes AT_EMPTY_PATH from Linux 5.8 */
    FORM_CHMOD,      /* fchmodat, which takes it only as fchmodat2 */
    FORM_AT,         /* an *at call that does not take it */
    FORM_PATH,       /* a call that takes a path alone, and follows it */
    FORM_DESCRIPTOR, /* fchdir, on `resolved.entry` */
};

/* `next` is the function that the wrapper stands in front of, or NULL to have the program's own
 * call wherever that is safe. `first` is for a call's second name, and otherwise NULL. */
void change_in_parent(struct change *change, struct name name, unsigned acts, const void *next,
                      const struct change *first);

/* `flags` may hold AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
void change_file(struct change *change, struct name name, unsigned acts, int flags, enum form form,
                 const void *next);

int change_end(struct change *change, int result);

/* In place of change_end, where no call has been made that needs its errno put right. */
void change_release(struct change *change);

/* Whether an *at call with this path and these flags acts on its descriptor. */
bool names_its_descriptor(const char *path, int flags);
