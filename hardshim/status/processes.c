/* Judges a set of processes. */
#include "hardshim/status/modes.h"
#include "hardshim/status/subjects.h"

#include <string.h>
#include <unistd.h>

#define SETTLE_MICROSECONDS 100000

struct survey {
    struct process *processes;
    size_t count;
};

static bool has_canary(const struct process *process)
{
    return !process->borrows_memory && !process->canary_error;
}

/* The first other process with the same canary, or NULL. */
static const struct process *twin_of(struct survey survey, const struct process *process)
{
    for (size_t i = 0; has_canary(process) && i < survey.count; i++) {
        const struct process *other = &survey.processes[i];
        if (other != process && has_canary(other) && other->canary == process->canary)
            return other;
    }
    return NULL;
}

static bool is_under_raf(const struct process *process)
{
    return (process->current | process->stale) & 1U << LIBRARY_RAF;
}

static struct survey take_survey(struct pids pids)
{
    struct survey survey = {keep(calloc(pids.count + 1, sizeof *survey.processes)), 0};
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] != getpid())
            survey.count += process_inspect(pids.items[i], &survey.processes[survey.count]);
    return survey;
}

/* Just after fork a child still has its parent's canary, and just after exec it has no guard. */
static bool deserves_second_look(const struct report *report, struct survey survey)
{
    for (size_t i = 0; i < survey.count; i++) {
        const struct process *process = &survey.processes[i];
        if (report_shortfall(report, process->current) || process->canary_error ||
            (is_under_raf(process) && twin_of(survey, process)))
            return true;
    }
    return false;
}

static void judge(struct report *report, const struct process *process, const struct process *twin)
{
    const char *who = format("process %d (%s)", process->pid, quoted(process->name));
    const char *shortfall = report_shortfall(report, process->current | process->stale);
    if (process->maps_error) {
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read the maps of %s: %s; try as root", who,
                              strerror(process->maps_error)));
        return;
    }
    if (shortfall)
        report_problem(report, VERDICT_FAIL,
                       format("%s %s; restart it with 'hardshim run' or after 'hardshim enable'",
                              who, shortfall));
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (process->copies[guard])
            modes_judge(report, who, guard, &process->modes[guard]);
    if (process->stale)
        report_problem(
            report, VERDICT_FAIL,
            format("%s has a stale copy of %s; restart it", who, guard_names(process->stale)));
    if (twin && is_under_raf(process))
        report_problem(report, VERDICT_FAIL,
                       format("%s is under libraf but shares a canary with process %d; look for "
                              "libraf's events in the log",
                              who, twin->pid));
    if (process->canary_error)
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read the canary of %s: %s; try as root, with ptrace allowed",
                              who, strerror(process->canary_error)));
}

static const char *guard_state(const struct process *process, enum library guard)
{
    if (process->maps_error)
        return "unknown";
    if (process->stale & 1U << guard)
        return "stale";
    if (process->current & 1U << guard)
        return "current";
    return "absent";
}

static const char *canary_state(const struct process *process, const struct process *twin)
{
    if (process->borrows_memory)
        return "borrowed";
    if (process->canary_error)
        return "unknown";
    return twin ? "shared" : "own";
}

/* A group of processes that share a canary is named by the pid of its first. */
static pid_t group_of(const struct process *process, const struct process *twin)
{
    return twin < process ? twin->pid : process->pid;
}

static json_t *as_json(const struct process *process, const struct process *twin)
{
    json_t *guards = json_object();
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        json_t *object = json_pack("{ss so}", "state", guard_state(process, guard), "path",
                                   json_text(process->copies[guard]));
        modes_describe(object, guard, &process->modes[guard]);
        json_object_set_new(guards, library_short_name(guard), object);
    }
    json_t *protector = json_null(), *group = json_null();
    if (process->program_known)
        protector = json_boolean(process->has_stack_protector);
    if (twin)
        group = json_integer(group_of(process, twin));
    return json_pack("{si si so so so ss so}", "pid", process->pid, "parent", process->parent,
                     "name", json_text(process->name), "guards", guards, "stack_protector",
                     protector, "canary", canary_state(process, twin), "canary_group", group);
}

#define ROW "%-8s %-8s %-10s %-10s %-15s %-6s %-9s %s"

static const char *as_row(const struct process *process, const struct process *twin)
{
    const char *protector = "unknown", *canary = canary_state(process, twin);
    if (process->program_known)
        protector = process->has_stack_protector ? "yes" : "no";
    if (twin)
        canary = format("shared:%d", group_of(process, twin));
    const struct modes *modes = &process->modes[LIBRARY_RACEGUARD];
    const char *mode = "-", *level = "-";
    if (modes->is_known) {
        mode = mode_name(LIBRARY_RACEGUARD, modes);
        level = level_name(modes);
    }
    return format(ROW, format("%d", process->pid), guard_state(process, LIBRARY_RAF),
                  guard_state(process, LIBRARY_RACEGUARD), protector, canary, mode, level,
                  quoted(process->name));
}

void status_of_processes(struct report *report, struct pids pids)
{
    struct survey survey = take_survey(pids);
    if (deserves_second_look(report, survey)) {
        usleep(SETTLE_MICROSECONDS);
        survey = take_survey(pids);
    }
    json_t *list = report_field(report, "processes", json_array());
    if (survey.count)
        report_line(report, format(ROW, "PID", "RAF", "RACEGUARD", "PROTECTOR", "CANARY", "MODE",
                                   "LEVEL", "NAME"));
    else
        report_problem(report, VERDICT_UNKNOWN,
                       "no program is running there (zombies and kernel threads do not count); "
                       "start it first");
    for (size_t i = 0; i < survey.count; i++) {
        const struct process *process = &survey.processes[i], *twin = twin_of(survey, process);
        json_array_append_new(list, as_json(process, twin));
        report_line(report, as_row(process, twin));
        judge(report, process, twin);
    }
}
