/* 'status PID' and 'status UNIT': which processes they mean, and the table that shows them. */
#include "hardshim/host/tree.h"
#include "hardshim/status/status.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define ROW "%-8s %-8s %-10s %-10s %-15s %-6s %-9s %s"

static void judge_canary(const struct process *process)
{
    if (process->canary_sharer && (process->guards & 1U << LIBRARY_RAF))
        report_finding(
            FAILURE,
            "%s is under libraf but shares a canary with process %d; for the cause, run: "
            "hardshim events",
            process->label, process->canary_sharer);
    if (process->canary_error && !process->maps_error)
        report_finding(UNKNOWN,
                       "cannot read the canary of %s: %s; try as root, with ptrace allowed",
                       process->label, strerror(process->canary_error));
}

static const char *guard_state(const struct process *process, enum library guard)
{
    if (process->maps_error)
        return "unknown";
    if (process->stale & 1U << guard)
        return "stale";
    return process->guards & 1U << guard ? "current" : "absent";
}

static const char *canary_state(const struct process *process)
{
    if (process->borrows_memory)
        return "borrowed";
    if (process->canary_error)
        return "unknown";
    return process->canary_group ? "shared" : "own";
}

static void add_row(json_t *rows, const struct process *process)
{
    struct program program;
    bool is_read = process_read_program(process, &program);
    pid_t group = process->canary_group;
    json_t *guards = json_object();
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        json_object_set_new(guards, library_short_name(guard),
                            guard_as_json(guard, guard_state(process, guard), process->paths[guard],
                                          &process->modes[guard]));
    json_array_append_new(
        rows,
        json_pack("{si si so so so? ss so?}", "pid", process->pid, "parent", process->stat.parent,
                  "name", json_text(process->stat.name), "guards", guards, "stack_protector",
                  is_read ? json_boolean(program.has_stack_protector) : NULL, "canary",
                  canary_state(process), "canary_group", group ? json_integer(group) : NULL));

    const struct modes *modes = &process->modes[LIBRARY_RACEGUARD];
    const char *protector = program.has_stack_protector ? "yes" : "no";
    if (json_array_size(rows) == 1)
        report_line(ROW, "PID", "RAF", "RACEGUARD", "PROTECTOR", "CANARY", "MODE", "LEVEL", "NAME");
    report_line(ROW, format("%d", process->pid), guard_state(process, LIBRARY_RAF),
                guard_state(process, LIBRARY_RACEGUARD), is_read ? protector : "unknown",
                group ? format("shared:%d", group) : canary_state(process),
                modes->is_known ? mode_name(LIBRARY_RACEGUARD, modes) : "-",
                modes->is_known ? level_name(modes) : "-", quoted(process->stat.name));
}

static void list_processes(json_t *rows, const struct unit *unit, struct processes processes)
{
    judge_processes(unit, processes);
    for (size_t i = 0; i < processes.count; i++) {
        add_row(rows, &processes.items[i]);
        judge_canary(&processes.items[i]);
    }
}

/* A worker that is named alone may still have the canary of the server that forked it. So such a
 * parent is inspected too, but is not judged. */
void status_of_process(const char *digits)
{
    struct proc_stat stat;
    long pid = strtol(digits, NULL, 10);
    struct pids family = proc_family(pid <= INT_MAX ? (pid_t)pid : 0), pids = {0};
    if (!family.count || !proc_stat((pid_t)pid, &stat))
        die("there is no process %s; check the number, and that /proc shows it to you", digits);
    if (strcmp(proc_link(stat.parent, "exe"), proc_link((pid_t)pid, "exe")) == 0)
        pids_add(&pids, stat.parent);
    for (size_t i = 0; i < family.count; i++)
        pids_add(&pids, family.items[i]);
    struct processes found = processes_inspect(pids, true);
    if (found.count && found.items[0].pid == stat.parent)
        found = (struct processes){found.items + 1, found.count - 1};

    report_begin("process", digits);
    list_processes(report_field("processes", json_array()), NULL, found);
    if (!found.count)
        report_finding(UNKNOWN, "process %s is a zombie or a kernel thread", digits);
}

static bool add_members(const struct tree_entry *entry, void *pids)
{
    if (entry->error)
        die("cannot list %s; try as root", quoted(entry->path));
    if (entry->type != DT_DIR)
        return false;
    const char *list = format("%s/cgroup.procs", entry->path);
    char *text = read_whole_file(list);
    /* A group may vanish, and a threaded one leaves the list to its parent. */
    if (!text && errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP)
        die("cannot read %s: %m; try as root", quoted(list));
    for (const char *line; (line = strsep(&text, "\n")) && *line;) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (!pid)
            die("the unit has processes in another PID namespace; run this command on the host");
        if (!pids_have(*(struct pids *)pids, pid))
            pids_add(pids, pid);
    }
    return true;
}

/* The hybrid and the older layout keep systemd's tree one level down. */
struct pids unit_pids(struct unit unit)
{
    static const char *const trees[] = {"", "/systemd", "/unified"};
    struct pids pids = {0};
    const char *group = unit_property(unit, "ControlGroup");
    for (size_t i = 0; *group && i < sizeof trees / sizeof *trees; i++) {
        const char *directory = format("/sys/fs/cgroup%s%s", trees[i], group);
        if (access(format("%s/cgroup.procs", directory), F_OK) == 0) {
            tree_walk(directory, add_members, &pids);
            return pids;
        }
    }
    if (*group && access("/sys/fs/cgroup/cgroup.procs", F_OK) != 0 &&
        access("/sys/fs/cgroup/systemd", F_OK) != 0)
        die("cannot find the control group %s; mount /sys/fs/cgroup, or name a PID", quoted(group));
    return pids; /* the unit has stopped */
}

void status_of_unit(struct unit unit)
{
    struct units workers = unit_workers(unit);
    report_begin("unit", unit.name);
    json_t *rows = report_field("processes", json_array());
    json_t *names = report_field("units", json_array());
    for (int i = 0; i < workers.count; i++) {
        json_array_append_new(names, json_text(workers.items[i].name));
        report_line("unit: %s", quoted(workers.items[i].name));
    }
    /* The processes of a slice or scope are not one service's, to be restarted together. */
    bool is_service = fnmatch("*.service", unit.name, 0) == 0;
    for (int i = 0; i < workers.count; i++)
        list_processes(rows, is_service ? &workers.items[i] : NULL,
                       processes_inspect(unit_pids(workers.items[i]), true));
    if (!json_array_size(rows))
        report_finding(UNKNOWN, "%s runs no program; run: systemctl start %s", quoted(unit.name),
                       shell_word(workers.count ? workers.items[0].name : unit.name));
}
