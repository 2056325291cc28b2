#include "libmktemp-doctored/window.h"

#include <errno.h>
#include <string.h>

#include "common/fs/path.h"
#include "common/log/event.h"
#include "common/sys/glob.h"
#include "common/sys/libc.h"
#include "common/sys/process.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libmktemp-doctored/options.h"
#include "libmktemp-doctored/peer.h"

static void sleep_for(struct timespec left)
{
    while (SYS(nanosleep, &left, &left) == -EINTR)
        continue;
}

static void announce(const char *function, const char *name, const char *action, const char *reason)
{
    event_log(&(struct event){
        .event = "pause",
        .action = action,
        .path = name,
        .reason = reason,
        .extra = {{"function", function}},
        .unlimited = true,
    });
}

static void log_not_held(const char *name, const char *reason, long error)
{
    event_log(&(struct event){
        .event = "no-pause",
        .action = "continue",
        .path = name,
        .reason = reason,
        .extra = {{"error", libc_error_name((int)-error)}},
        .no_backtrace = true,
    });
}

static void hold(const char *function, const char *name, const char *reason)
{
    const struct options *chosen = options();

    if (!chosen->peer.sun_path[0]) {
        announce(function, name, "sleep", reason);
        sleep_for(chosen->pause);
        return;
    }
    announce(function, name, "handshake", reason);
    long result = peer_handshake(&chosen->peer, name, strlen(name));
    if (result < 0)
        log_not_held(name, "cannot reach MKTEMP_DOCTORED_SOCKET", result);
}

/* A NULL glob matches every name. */
static void hold_if_matching(const char *function, int dirfd, const char *path, const char *glob,
                             const char *reason)
{
    char *name = scratch_take();

    if (!name) {
        log_not_held(path, "no memory for the absolute name", -ENOMEM);
        return;
    }
    path_absolute(dirfd, path, name, SCRATCH_SIZE);
    if (!glob || glob_match(glob, name))
        hold(function, name, reason);
    scratch_return(name);
}

void window_after_temp_name(const char *function, const char *path)
{
    bool only_watched = options()->watcher.sun_path[0] && !options()->peer.sun_path[0];

    if (!process_distrusts_environment() && !only_watched)
        hold_if_matching(function, AT_FDCWD, path, NULL, "picked as a temporary name");
}

void window_after_miss(const char *function, int dirfd, const char *path)
{
    if (!process_distrusts_environment() && options()->match[0] && path && path[0])
        hold_if_matching(function, dirfd, path, options()->match, "found missing");
}

void window_before_use(const char *function, int dirfd, const char *path)
{
    if (!process_distrusts_environment() && options()->use[0])
        hold_if_matching(function, dirfd, path, options()->use, "about to be used");
}
