/* Making sure that the guards work before other programs depend on them. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/i386.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <string.h>

/* A service may run as anyone, and the loader goes on without a library that it cannot open. */
static void require_public(const char *library)
{
    mode_t needed = S_IRGRP | S_IROTH;
    for (const char *path = library; strcmp(path, "/") != 0; path = directory_of(path)) {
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

static void require_sound(const char *library)
{
    require_safe_path(library, 0);
    require_public(library);
    /* The loader maps segments without looking at the file's size. A program dies of SIGBUS when it
     * touches a page past the end, which the trial may never do. */
    struct program file;
    if (!program_resolve(library, &file))
        die("cannot read %s: %m", quoted(library));
    if (file.is_truncated)
        die("%s is truncated: it is shorter than its ELF segments, so nothing was enabled; check "
            "for a full disk, and reinstall hardshim",
            quoted(library));
    /* Otherwise a power cut soon after installing could leave a list that names half a file. */
    if (!dry_run) {
        flush_to_disk(library);
        flush_to_disk(directory_of(library));
    }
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
