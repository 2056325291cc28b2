/* The entry points that check a name. Each calls the next definition first and stops afterwards,
 * so a guard sees the same probe whichever side of us it is on. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/config/library.h"
#include "common/log/log.h"
#include "common/preload/real.h"
#include "common/preload/start.h"
#include "common/sys/sys.h"
#include "libmktemp-doctored/doctored.h"

const enum library this_library = LIBRARY_DOCTORED;

__attribute__((constructor)) static void start(void)
{
    bool announce = options()->announce; /* they must be loaded before the seal closes */
    library_start();
    watch_start();
    if (announce)
        event_log(&(struct event){.event = "loaded",
                                  .action = "none",
                                  .reason = "MKTEMP_DOCTORED_ANNOUNCE is set",
                                  .no_backtrace = true});
}

/* mktemp fails with an empty string, the others with NULL. */
static char *picked(char *path, const char *function)
{
    if (!path || !path[0])
        return path;
    /* Under `hardshim race` there is no pause, unless a test asks for the handshake. */
    if (!options()->watcher.sun_path[0] || options()->peer.sun_path[0])
        window_hold(function, AT_FDCWD, path, "*", "picked as a temporary name");
    watch_use(function, USE_TEMP_NAME, AT_FDCWD, path, O_NOFOLLOW, 0);
    return path;
}

/* Returns whether the probe is to be made again. */
static bool probed(int result, const char *function, int dirfd, const char *path, bool follows)
{
    bool missing = result == -1 && errno == ENOENT;
    if (missing)
        window_hold(function, dirfd, path, options()->match, "found missing");
    if ((result != 0 && !missing) || !watch_library() || !name_is_valid(path))
        return false;
    return watch_use(function, missing ? USE_PROBE_MISSING : USE_PROBE_FOUND, dirfd, path,
                     follows ? 0 : O_NOFOLLOW, 0) == ANSWER_PROBE_AGAIN;
}

#define TEMP_NAME(name, parameters, arguments)                                                     \
    DECLARE_REAL(name);                                                                            \
    WRAPPER char *name parameters                                                                  \
    {                                                                                              \
        return picked(REAL(name) arguments, #name);                                                \
    }

TEMP_NAME(mktemp, (char *template), (template))
TEMP_NAME(tmpnam, (char buffer[L_tmpnam]), (buffer))
TEMP_NAME(tmpnam_r, (char buffer[L_tmpnam]), (buffer))
TEMP_NAME(tempnam, (const char *directory, const char *prefix), (directory, prefix))

#define PROBE(name, dirfd, follows_links, parameters, arguments)                                   \
    DECLARE_REAL(name);                                                                            \
    WRAPPER int name parameters                                                                    \
    {                                                                                              \
        int result = REAL(name) arguments;                                                         \
        if (probed(result, #name, dirfd, path, follows_links))                                     \
            result = REAL(name) arguments;                                                         \
        return result;                                                                             \
    }

#include "common/preload/probes.h"
