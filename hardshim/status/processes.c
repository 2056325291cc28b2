/* The table of processes that 'status PID' and 'status UNIT' show, and their canaries. */
#include "hardshim/status/cgroup.h"
#include "hardshim/status/judge.h"
#include "hardshim/status/settings.h"
#include "hardshim/status/subjects.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

static void judge_canary(struct report *report, const struct process *process,
                         const struct process *sharer)
{
    if (sharer && (process->guards & 1U << LIBRARY_RAF))
        report_problem(report, VERDICT_FAIL,
                       format("%s is under libraf but shares a canary with process %d; for the "
                              "cause, run: hardshim events",
                              process_label(process), sharer->pid));
    if (process->canary_error && !process->maps_error)
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read the canary of %s: %s; try as root, with ptrace allowed",
                              process_label(process), strerror(process->canary_error)));
}

static const char *guard_state(const struct process *process, enum library guard)
{
    if (process->maps_error)
        return "unknown";
    if (process->stale & 1U << guard)
        return "stale";
    if (process->guards & 1U << guard)
        return "current";
    return "absent";
}

static const char *canary_state(const struct process *process, const struct process *sharer)
{
    if (process->borrows_memory)
        return "borrowed";
    if (process->canary_error)
        return "unknown";
    return sharer ? "shared" : "own";
}

/* A group of processes that share a canary is named by the pid of its first. */
static pid_t group_of(const struct process *process, const struct process *sharer)
{
    return sharer < process ? sharer->pid : process->pid;
}

/* `program` is NULL if the executable cannot be read. */
static json_t *as_json(const struct process *process, const struct process *sharer,
                       const struct program *program)
{
    json_t *guards = json_object();
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        json_t *object = json_pack("{ss so}", "state", guard_state(process, guard), "path",
                                   json_text(process->paths[guard]));
        describe_modes(object, guard, &process->modes[guard]);
        json_object_set_new(guards, library_short_name(guard), object);
    }
    json_t *protector = json_null(), *group = json_null();
    if (program)
        protector = json_boolean(program->has_stack_protector);
    if (sharer)
        group = json_integer(group_of(process, sharer));
    return json_pack("{si si so so so ss so}", "pid", process->pid, "parent", process->stat.parent,
                     "name", json_text(process->stat.name), "guards", guards, "stack_protector",
                     protector, "canary", canary_state(process, sharer), "canary_group", group);
}

#define ROW "%-8s %-8s %-10s %-10s %-15s %-6s %-9s %s"

static const char *as_row(const struct process *process, const struct process *sharer,
                          const struct program *program)
{
    const char *protector = "unknown", *canary = canary_state(process, sharer);
    if (program)
        protector = program->has_stack_protector ? "yes" : "no";
    if (sharer)
        canary = format("shared:%d", group_of(process, sharer));
    const struct modes *modes = &process->modes[LIBRARY_RACEGUARD];
    const char *mode = "-", *level = "-";
    if (modes->is_known) {
        mode = mode_name(LIBRARY_RACEGUARD, modes);
        level = level_name(modes);
    }
    return format(ROW, format("%d", process->pid), guard_state(process, LIBRARY_RAF),
                  guard_state(process, LIBRARY_RACEGUARD), protector, canary, mode, level,
                  quoted(process->stat.name));
}

static void list_process(struct report *report, const struct process *process,
                         const struct process *sharer)
{
    struct program file;
    const struct program *program = process_read_program(process, &file) ? &file : NULL;
    json_t *list = json_object_get(report->root, "processes");
    if (!json_array_size(list))
        report_line(report, format(ROW, "PID", "RAF", "RACEGUARD", "PROTECTOR", "CANARY", "MODE",
                                   "LEVEL", "NAME"));
    json_array_append_new(list, as_json(process, sharer, program));
    report_line(report, as_row(process, sharer, program));
    judge_canary(report, process, sharer);
}

/* If the first process is `parent`, it is not judged: it is there to compare canaries with. */
static void list_processes(struct report *report, const struct unit *unit, struct pids pids,
                           pid_t parent)
{
    struct processes all = processes_inspect(pids, true);
    struct processes judged = all;
    if (all.count && all.items[0].pid == parent)
        judged = (struct processes){all.items + 1, all.count - 1};
    judge_processes(report, unit, judged);
    for (size_t i = 0; i < judged.count; i++)
        list_process(report, &judged.items[i], process_with_same_canary(all, &judged.items[i]));
}

static void require_some(struct report *report, const char *message)
{
    if (!json_array_size(json_object_get(report->root, "processes")))
        report_problem(report, VERDICT_UNKNOWN, message);
}

/* A worker that is named alone may still have the canary of the server that forked it. */
void status_of_process(struct report *report, const char *digits)
{
    long pid = strtol(digits, NULL, 10);
    struct pids family = pid <= INT_MAX ? proc_family((pid_t)pid) : (struct pids){0}, pids = {0};
    if (!family.count)
        die("there is no process %s; check the number, and that /proc shows it to you", digits);
    pid_t parent = (pid_t)proc_status_number((pid_t)pid, "PPid");
    if (strcmp(proc_link(parent, "exe"), proc_link((pid_t)pid, "exe")) == 0)
        pids_add(&pids, parent);
    for (size_t i = 0; i < family.count; i++)
        pids_add(&pids, family.items[i]);
    report_subject(report, "process", digits);
    report_field(report, "processes", json_array());
    list_processes(report, NULL, pids, parent);
    require_some(report, format("process %s is a zombie or a kernel thread", digits));
}

void status_of_unit(struct report *report, struct unit unit)
{
    struct units workers = unit_workers(unit);
    report_subject(report, "unit", unit.name);
    report_field(report, "processes", json_array());
    json_t *names = report_field(report, "units", json_array());
    for (int i = 0; i < workers.count; i++) {
        json_array_append_new(names, json_text(workers.items[i].name));
        report_line(report, format("unit: %s", quoted(workers.items[i].name)));
    }
    /* The processes of a slice or scope are not one service's, to be restarted together. */
    bool is_service = fnmatch("*.service", unit.name, 0) == 0;
    for (int i = 0; i < workers.count; i++)
        list_processes(report, is_service ? &workers.items[i] : NULL, unit_pids(workers.items[i]),
                       0);
    const char *first = workers.count ? workers.items[0].name : unit.name;
    require_some(report, format("%s runs no program; run: systemctl start %s", quoted(unit.name),
                                shell_word(first)));
}
