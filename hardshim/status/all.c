/* Every running service and set-id program, guarded or not. Being unguarded is no failure here. */
#include "hardshim/status/modes.h"
#include "hardshim/status/subjects.h"
#include "hardshim/status/unit.h"
#include "hardshim/util/descent.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

/* `modes` is the race guard's. */
static void add_row(struct report *report, const char *list, const char *name, unsigned guards,
                    const struct modes *modes)
{
    json_t *row = json_pack("{so s[]}", "name", json_text(name), "guards");
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            json_array_append_new(json_object_get(row, "guards"),
                                  json_string(library_short_name(guard)));
    const struct modes unknown = {0};
    if (!(guards & 1U << LIBRARY_RACEGUARD))
        modes = &unknown;
    modes_describe(row, LIBRARY_RACEGUARD, modes);
    json_array_append_new(json_object_get(report->root, list), row);

    const char *state = guards ? guard_names(guards) : "unguarded";
    if (modes->is_known)
        state =
            format("%s (%s, %s)", state, mode_name(LIBRARY_RACEGUARD, modes), level_name(modes));
    report_line(report, format("%s: %s: %s", list, quoted(name), state));
}

static void weaken(struct modes *weakest, const struct modes *other)
{
    weakest->is_known &= other->is_known;
    weakest->has_lax_rule |= other->has_lax_rule;
    weakest->raf_scan = MAX(weakest->raf_scan, other->raf_scan);
    weakest->raceguard_mode = MAX(weakest->raceguard_mode, other->raceguard_mode);
    weakest->raceguard_level = MIN(weakest->raceguard_level, other->raceguard_level);
}

/* A service has the guards that all of its processes have, in the weakest of their modes. */
static void add_service(struct report *report, const char *unit)
{
    struct pids pids = unit_members(unit);
    const struct modes strongest = {.is_known = true, .raceguard_level = LEVEL_HARDENED};
    struct modes weakest[GUARD_COUNT] = {strongest, strongest};
    unsigned guards = ALL_GUARDS, seen = 0;
    for (size_t i = 0; i < pids.count; i++) {
        struct process process = {.pid = pids.items[i], .thread = pids.items[i]};
        int error = process_read_maps(&process);
        if (error == ESRCH || error == ENOENT)
            continue;
        if (error) {
            report_problem(report, VERDICT_UNKNOWN,
                           format("cannot read the maps of %s: %s; try as root", quoted(unit),
                                  strerror(error)));
            return;
        }
        seen++;
        guards &= process.current | process.stale;
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            weaken(&weakest[guard], &process.modes[guard]);
    }
    if (!seen)
        return;
    add_row(report, "services", unit, guards, &weakest[LIBRARY_RACEGUARD]);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            modes_judge(report, quoted(unit), guard, &weakest[guard]);
    if (guards)
        warn_of_lost_preload(report, unit);
}

static void list_services(struct report *report)
{
    char *output = NULL;
    const char *argv[] = {"systemctl",   "list-units", "--type=service", "--state=running",
                          "--no-legend", "--plain",    "--full",         NULL};
    if (access("/run/systemd/system", F_OK) != 0) {
        report_field(report, "services", json_null());
        report_line(report, "services: systemd is not running");
        return;
    }
    if (run_tool(argv, NULL, &output) != 0)
        die("cannot ask systemctl for the running services");
    report_field(report, "services", json_array());
    for (char *line; (line = strsep(&output, "\n"));)
        if (*line)
            add_service(report, strsep(&line, " "));
}

static bool is_privileged(const struct found_file *entry)
{
    struct stat status;
    if (entry->type != DT_REG ||
        fstatat(entry->directory, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return false;
    return (status.st_mode & (S_ISUID | S_ISGID)) ||
           lgetxattr(entry->path, "security.capability", NULL, 0) > 0;
}

/* Any user can make such a file, so no loader is run on it. */
static void add_if_set_id(const struct found_file *entry, void *context)
{
    struct report *report = context;
    struct program program;
    if (!is_privileged(entry))
        return;
    const char *path = format("%s", entry->path);
    int fd = openat(entry->directory, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_read = fd >= 0 && program_inspect(fd, path, &program);
    if (fd >= 0)
        close(fd);
    if (!is_read) {
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read %s; try as root", quoted(path)));
        return;
    }
    if (program.kind == PROGRAM_OTHER || program.kind == PROGRAM_SCRIPT ||
        program.kind == PROGRAM_LIBRARY)
        return;
    unsigned guards = guards_system_wide();
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (program.needed[guard])
            guards |= 1U << guard;
    if (program_obstacle(&program))
        guards = 0;
    struct modes modes = modes_configured(path);
    add_row(report, "set_id", path, guards, &modes);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            modes_judge(report, quoted(path), guard, &modes);
}

void status_of_all(struct report *report)
{
    list_services(report);
    report_field(report, "set_id", json_array());
    if (!descend("/", add_if_set_id, report))
        report_problem(report, VERDICT_UNKNOWN,
                       "some directories could not be searched for set-id programs");
}
