/* checks.c, uses.c and exec.c wrap libc's functions. Each wrapper may hold a window open for a
 * test, and tells `hardshim race` of its call. Signal handlers call in here, so nothing may
 * allocate, lock or change errno; script/script.h names the exceptions.
 */
#pragma once

#include "common/preload/message.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>
#include <time.h>

/* options.c: the MKTEMP_DOCTORED_* variables. */

struct options {
    struct timespec pause;
    struct sockaddr_un peer;    /* sun_path is empty if we are to pause instead */
    char match[PATH_MAX];       /* empty if probes do not stop */
    char use[PATH_MAX];         /* empty if uses do not stop */
    struct sockaddr_un watcher; /* `hardshim race`, unless sun_path is empty */
    bool announce;
};

/* Loads on first use, so it may be called before our constructor. */
const struct options *options(void);

/* window.c: stopping between the choice of a name and its use. */

/* Connects, sends, shuts the sending side, and waits until the peer closes. Returns the last byte
 * that the peer sent, 0 if it sent none, or -errno. */
long handshake(const struct sockaddr_un *peer, const void *bytes, size_t count);

/* Stops if the absolute name matches the glob. An empty glob matches nothing. */
void window_hold(const char *function, int dirfd, const char *path, const char *glob,
                 const char *reason);

/* watch.c: telling `hardshim race` of each call, and waiting for its answer. */

void watch_start(void);

/* This library's name in LD_PRELOAD, or NULL if nobody is watching. */
const char *watch_library(void);

/* `path` must be readable. */
enum answer watch_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode);

/* Records that some calls of this program will not reach `hardshim race`. */
void watch_note_missed(const char *program);

/* Tells that a program is about to run. Returns false if there is no such program. */
bool watch_launch(const char *function, int dirfd, const char *path);

/* uses.c: does both for a call that is about to use a name, if that is valid. */
void before_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                mode_t mode);
