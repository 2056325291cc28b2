#include "hardshim/enable/trial.h"

#include "hardshim/host/i386.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A service may run as anyone, and the loader goes on without a library that it cannot open. */
static void require_public(const char *library)
{
    mode_t needed = S_IRGRP | S_IROTH;
    for (char *path = format("%s", library); strcmp(path, "/") != 0; path = dirname(path)) {
        struct stat status;
        if (stat(path, &status) != 0)
            die("cannot inspect %s: %m", quoted(path));
        if ((status.st_mode & needed) != needed)
            die("not every user can read %s, as %s has mode %04o; open it up, or install hardshim "
                "under a public prefix",
                quoted(library), quoted(path), status.st_mode & ALLPERMS);
        needed = S_IXGRP | S_IXOTH;
    }
}

/* The loader maps segments without looking at the file's size. A program dies of SIGBUS when it
 * touches a page past the end, which the trial may never do. */
static void require_whole(const char *library)
{
    struct program file;
    if (!program_resolve(library, &file))
        die("cannot read %s: %m", quoted(library));
    if (file.is_truncated)
        die("%s is truncated: it is shorter than its ELF segments, so nothing was enabled; check "
            "for a full disk, and reinstall hardshim",
            quoted(library));
}

/* Otherwise a power cut soon after installing could leave a preload list that names half a file.
 * A read-only file system may have no fsync. */
static void require_on_disk(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == EACCES) /* a dry run, and a directory that only root may list */
        return;
    if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL && errno != EROFS))
        die("cannot flush %s to disk: %m; nothing was enabled", quoted(path));
    close(fd);
}

static const char *maps_of_a_child(const char *list)
{
    /* The last command keeps the shell from running the subshell without a fork. */
    static const char script[] =
        "(while read -r line; do printf '%s\\n' \"$line\"; done </proc/self/maps); exit $?";
    const char *argv[] = {
        "timeout", "--signal=KILL", "30", "env", format("LD_PRELOAD=%s", list), "/bin/sh",
        "-c",      script,          NULL};
    char *output;
    int status = run_tool(argv, "HARDSHIM_LOG=stderr", &output);
    if (status < 0)
        die("cannot run timeout(1) to try the libraries: %m");
    if (status != 0)
        die("a trial of %s ended with status %d, so nothing was enabled; reinstall hardshim",
            quoted(list), status);
    return output;
}

static void require_sound(const char *library)
{
    require_safe_path(library, 0);
    require_public(library);
    require_whole(library);
    require_on_disk(library);
    require_on_disk(dirname(format("%s", library)));
}

/* There may be no 32-bit program to run, so the loader only maps the guard beside libm. */
static void try_i386(enum library guard)
{
    const char *path = i386_library_path(guard);
    if (!path)
        return;
    require_sound(path);
    const char *argv[] = {I386_LOADER, "--list", format("%s/libm.so.6", i386_libc_directory()),
                          NULL};
    char *output;
    if (run_tool(argv, format("LD_PRELOAD=%s", preload_entry(guard)), &output) != 0 ||
        !strstr(output, format(" %s (0x", path)))
        die("the 32-bit loader did not load %s in a trial, so nothing was enabled; reinstall or "
            "remove hardshim-i386",
            quoted(path));
}

const char *try_guards(unsigned guards)
{
    const char *list = "";
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (!(guards & 1U << guard))
            continue;
        require_sound(library_preload_path(guard));
        try_i386(guard);
        list = format("%s%s%s", list, *list ? " " : "", preload_entry(guard));
    }
    const char *maps = maps_of_a_child(list);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if ((guards & 1U << guard) && !strstr(maps, format(" %s\n", library_path(guard))))
            die("the loader did not load %s in a trial, so nothing was enabled; reinstall "
                "hardshim, on a file system without noexec",
                quoted(library_path(guard)));
    return list;
}
