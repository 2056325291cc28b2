/* A systemd unit is the processes in its control group and those below. */
#include "hardshim/status/unit.h"

#include "hardshim/host/systemd/launchers.h"
#include "hardshim/status/files.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

static bool ends_like_a_unit(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && (strcmp(suffix, ".service") == 0 || strcmp(suffix, ".scope") == 0 ||
                      strcmp(suffix, ".slice") == 0 || strcmp(suffix, ".socket") == 0);
}

static const char *property(const char *output, const char *key)
{
    const char *start = format("\n%s=", key), *found = strstr(format("\n%s", output), start);
    if (!found)
        return "";
    found += strlen(start);
    return format("%.*s", (int)strcspn(found, "\n"), found);
}

/* The hybrid and the older layout keep systemd's tree one level down. */
static char *directory_of(const char *group)
{
    static const char *const trees[] = {"", "/systemd", "/unified"};
    for (size_t i = 0; i < sizeof trees / sizeof *trees; i++)
        if (access(format("/sys/fs/cgroup%s%s/cgroup.procs", trees[i], group), F_OK) == 0)
            return format("/sys/fs/cgroup%s%s", trees[i], group);
    die("cannot find the control group %s; mount /sys/fs/cgroup, or name a PID", quoted(group));
}

static void add_members(struct pids *pids, const char *list)
{
    char *text = read_text(list);
    /* A group may vanish, and a threaded one leaves the list to its parent. */
    if (!text && errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP)
        die("cannot read %s: %m; try as root", quoted(list));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (*line && !pid)
            die("the unit has processes in another PID namespace; run this command on the host");
        bool known = !*line;
        for (size_t i = 0; i < pids->count; i++)
            known |= pids->items[i] == pid;
        if (!known)
            pids_add(pids, pid);
    }
    free(text);
}

static struct pids members_of(const char *group)
{
    struct pids pids = {0};
    char *roots[] = {directory_of(group), NULL};
    FTS *walk = allocated(fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR && entry->fts_errno != ENOENT)
            die("cannot list %s; try as root", quoted(entry->fts_path));
        if (entry->fts_info == FTS_D)
            add_members(&pids, format("%s/cgroup.procs", entry->fts_path));
    }
    fts_close(walk);
    return pids;
}

static const char *properties_of(const char *name)
{
    char *output = NULL;
    const char *argv[] = {"systemctl", "show", "--property=Id,LoadState,ControlGroup",
                          "--",        name,   NULL};
    int status = run_tool(argv, NULL, &output);
    if (status != 0)
        die("cannot ask systemctl about %s: %s; name a PID or a program's path instead",
            quoted(name), status < 0 ? strerror(errno) : quoted(strsep(&output, "\n")));
    return output;
}

struct pids unit_members(const char *unit)
{
    const char *group = property(properties_of(unit), "ControlGroup");
    return *group ? members_of(group) : (struct pids){0};
}

void warn_of_lost_preload(struct report *report, const char *unit)
{
    const char *children = launcher_children(unit);
    if (children && !guards_system_wide())
        report_warning(report, format("the %s of %s lose the preload; only 'hardshim enable "
                                      "--system' covers them",
                                      children, quoted(unit)));
}

bool status_of_unit(struct report *report, const char *name)
{
    if (!ends_like_a_unit(name) && access("/run/systemd/system", F_OK) != 0)
        return false;
    if (strpbrk(name, "*?["))
        die("%s is a pattern; name one unit", quoted(name));
    const char *output = properties_of(name);
    const char *group = property(output, "ControlGroup");
    if (!*group && strcmp(property(output, "LoadState"), "not-found") == 0) {
        if (ends_like_a_unit(name))
            die("systemd has no unit %s; see 'systemctl list-units'", quoted(name));
        return false;
    }
    report_subject(report, "unit", property(output, "Id"));
    report_line(report, format("unit: %s", quoted(property(output, "Id"))));
    status_of_processes(report, *group ? members_of(group) : (struct pids){0});
    warn_of_lost_preload(report, property(output, "Id"));
    return true;
}
