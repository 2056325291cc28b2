#include "hardshim/status/cgroup.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

/* The hybrid and the older layout keep systemd's tree one level down. */
static char *directory_of(const char *group)
{
    static const char *const trees[] = {"", "/systemd", "/unified"};
    for (size_t i = 0; i < sizeof trees / sizeof *trees; i++)
        if (access(format("/sys/fs/cgroup%s%s/cgroup.procs", trees[i], group), F_OK) == 0)
            return format("/sys/fs/cgroup%s%s", trees[i], group);
    if (access("/sys/fs/cgroup/cgroup.procs", F_OK) != 0 &&
        access("/sys/fs/cgroup/systemd", F_OK) != 0)
        die("cannot find the control group %s; mount /sys/fs/cgroup, or name a PID", quoted(group));
    return NULL; /* the unit has just stopped */
}

static void add_members(struct pids *pids, const char *list)
{
    char *text = read_whole_file(list);
    /* A group may vanish, and a threaded one leaves the list to its parent. */
    if (!text && errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP)
        die("cannot read %s: %m; try as root", quoted(list));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (*line && !pid)
            die("the unit has processes in another PID namespace; run this command on the host");
        if (*line && !pids_have(*pids, pid))
            pids_add(pids, pid);
    }
}

struct pids unit_pids(struct unit unit)
{
    struct pids pids = {0};
    const char *group = unit_property(unit, "ControlGroup");
    char *roots[] = {*group ? directory_of(group) : NULL, NULL};
    if (!roots[0])
        return pids;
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
