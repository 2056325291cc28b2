/* A guard sends its events to /dev/log, or else to stderr. If neither leads to the journal, they
 * leave no trace, so the report must name whatever is in that state.
 */
#include "hardshim/events/events.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/proc.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/util/cli.h"

#include <string.h>
#include <sys/stat.h>

static bool unit_loses_events(struct unit unit)
{
    /* A list that starts with "~" names what is forbidden. */
    const char *families = unit_property(unit, "RestrictAddressFamilies");
    bool forbids_unix = (*families == '~') == (strstr(families, "AF_UNIX") != NULL);
    bool has_root = *unit_property(unit, "RootDirectory") || *unit_property(unit, "RootImage");
    const char *key =
        unit_has(unit, "StandardError", "inherit") ? "StandardOutput" : "StandardError";
    /* A forking daemon closes the stderr that it was given. */
    bool has_stderr = strncmp(unit_property(unit, key), "journal", strlen("journal")) == 0 &&
                      !unit_has(unit, "Type", "forking");
    return unit_has(unit, "LoadState", "loaded") && (forbids_unix || has_root) && !has_stderr;
}

/* The journal's sockets all lie on one file system. A socket elsewhere is another syslog daemon's.
 * An absolute symlink must be followed from the process's root, not from ours. */
static bool reaches_dev_log(pid_t pid)
{
    struct stat ours, theirs;
    const char *target = proc_link(pid, "root/dev/log");
    const char *path = format("/proc/%d/root%s", pid, *target == '/' ? target : "/dev/log");
    return stat(path, &theirs) == 0 && S_ISSOCK(theirs.st_mode) && stat("/dev/log", &ours) == 0 &&
           theirs.st_dev == ours.st_dev;
}

/* systemd names the stream that it gave to a service in JOURNAL_STREAM. */
static bool stderr_is_journal(pid_t pid)
{
    struct stat file;
    if (stat(format("/proc/%d/fd/2", pid), &file) != 0)
        return false;
    const char *const argv[] = {
        "grep", "-qszx",
        format("JOURNAL_STREAM=%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino),
        format("/proc/%d/environ", pid), NULL};
    return S_ISSOCK(file.st_mode) && run_tool(argv, NULL, NULL) == 0;
}

static bool is_guarded(pid_t pid)
{
    const char *maps = read_whole_file(format("/proc/%d/maps", pid));
    return maps && (strstr(maps, library_file_name(LIBRARY_RACEGUARD)) ||
                    strstr(maps, library_file_name(LIBRARY_RAF)));
}

void find_lost_events(void)
{
    struct units units = systemd_is_running() ? systemd_units("*.service") : (struct units){0};
    for (int i = 0; i < units.count; i++)
        if (unit_loses_events(units.items[i]))
            add_gap(format("%s may be cut off from /dev/log, and its stderr does not reach the "
                           "journal, so its events may be lost.",
                           quoted(units.items[i].name)));

    /* A daemon that calls chroot() itself shows only in /proc. */
    struct pids all = proc_all();
    for (size_t i = 0; i < all.count; i++) {
        pid_t pid = all.items[i];
        const char *root = proc_link(pid, "root");
        if (strlen(root) > strlen("/") && is_guarded(pid) && !reaches_dev_log(pid) &&
            !stderr_is_journal(pid))
            add_gap(format("%s runs in the chroot %s and cannot reach the journal, so its events "
                           "may be lost. Bind /dev/log into the chroot.",
                           quoted(proc_link(pid, "exe")), quoted(root)));
    }
}
