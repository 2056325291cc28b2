#include "hardshim/status/judge.h"

#include "hardshim/host/i386.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/systemd/launchers.h"
#include "hardshim/status/loader.h"
#include "hardshim/status/settings.h"

#include <string.h>
#include <sys/param.h>

struct group {
    struct report *report;
    const struct unit *unit;
    struct drop_in drop_in;
    unsigned wanted, system_wide;
    unsigned somewhere; /* the guards that at least one process has */
    int64_t started;    /* when the oldest process did */
    enum state state;
};

const char *process_label(const struct process *process)
{
    return format("process %d (%s)", process->pid, quoted(process->stat.name));
}

/* With none wanted, any one will do. */
static unsigned guards_wanted(const struct report *report, const struct unit *unit)
{
    if (report->required || !unit)
        return report->required;
    return drop_in_of(unit->name).guards | guards_system_wide();
}

/* Plain --all is a survey, which lists unguarded and stale services without failing. */
static bool is_survey(const struct report *report)
{
    return report->all && !report->enforcing;
}

static void add_finding(struct group *group, const struct process *process, enum state state,
                        bool fails, const char *finding)
{
    const char *who = group->unit ? quoted(group->unit->name) : process_label(process);
    if (state > group->state)
        group->state = state;
    if (fails)
        report_problem(group->report, state == STATE_UNREADABLE ? VERDICT_UNKNOWN : VERDICT_FAIL,
                       format("%s %s", who, finding));
    else if (!is_survey(group->report))
        report_warning(group->report, format("%s %s", who, finding));
}

static void ask_for_restart(struct group *group, const struct process *process, bool fails,
                            const char *cause)
{
    add_finding(group, process, STATE_NEEDS_RESTART, fails,
                group->unit ? format("%s; run: systemctl restart %s", cause,
                                     command_word(group->unit->name))
                            : format("%s; restart it", cause));
}

/* Why restarting the unit would not give it its guards, and what to do instead; or NULL. */
static const char *obstacle_in_unit(const struct group *group, const struct process *process)
{
    const char *unit = command_word(group->unit->name), *drop_in = group->drop_in.path;
    if (missing_guards(group->wanted, group->drop_in.guards | group->system_wide))
        return format("run: hardshim enable %s",
                      launcher_children(group->unit->name) ? "--system" : unit);
    if (missing_guards(group->wanted, group->system_wide) &&
        !missing_guards(group->wanted, group->somewhere))
        return format("%s was started without the unit's LD_PRELOAD; run: hardshim enable --system",
                      quoted(process->executable));
    if (has_changed_since(PRELOAD_FILE, group->started) ||
        (drop_in && has_changed_since(drop_in, group->started)))
        return NULL;
    return format("it was started since it was enabled, so look for a cause such as AppArmor, "
                  "SELinux, RootDirectory= or another LD_PRELOAD in 'systemctl cat'; run: "
                  "systemctl restart %s",
                  unit);
}

/* The same for any process. */
static const char *lasting_obstacle(const struct group *group, const struct process *process)
{
    struct program program;
    const char *paths[GUARD_COUNT], *name = quoted(process->executable);
    bool is_read = process_read_program(process, &program);
    if (is_read && !is_i386(&program) && program_obstacle(&program))
        return format("%s %s", name, program_obstacle(&program));
    if (is_read && is_i386(&program) && group->system_wide && !guards_loaded_by(&program, paths))
        return format("%s is a 32-bit program, so " I386_REMEDY, name);
    if (group->unit)
        return obstacle_in_unit(group, process);
    if (missing_guards(group->wanted, group->system_wide))
        return "start it again through 'hardshim run'";
    return NULL;
}

static void judge_presence(struct group *group, const struct process *process)
{
    bool fails = !is_survey(group->report);
    const char *missing = missing_guards(group->wanted, process->guards);
    const char *obstacle = missing ? lasting_obstacle(group, process) : NULL;
    if (obstacle)
        add_finding(group, process, STATE_UNGUARDED, fails, format("%s; %s", missing, obstacle));
    else if (missing)
        ask_for_restart(group, process, fails, missing);
    if (process->stale)
        ask_for_restart(group, process, fails,
                        format("has a stale copy of %s", guard_names(process->stale)));
}

/* An instance may have its drop-in from its template, which is then the one to enable again. */
static void judge_drop_in(struct report *report, const char *unit, struct drop_in drop_in)
{
    if (!report->enforcing || !drop_in.mode.audit)
        return;
    if (!strstr(drop_in.path, format("/%s.d/", unit)))
        unit = unit_template(unit);
    report_problem(report, VERDICT_FAIL,
                   format("%s only audits, as %s says; run: %s", quoted(unit), quoted(drop_in.path),
                          enforce_command(unit, drop_in.guards, drop_in.mode.hardened)));
}

/* For a process whose guard is weaker than the files would now make it. */
static void explain_other_mode(struct group *group, const struct process *process,
                               enum library guard, bool fails, const char *weakness)
{
    const char *variable = config_variable(guard == LIBRARY_RAF ? KEY_SCAN : KEY_MODE);
    if (group->unit && !group->drop_in.mode.audit && unit_variable(*group->unit, variable))
        add_finding(group, process, STATE_UNGUARDED, fails,
                    format("sets %s, so %s; to find that line, run: systemctl cat %s", variable,
                           weakness, command_word(group->unit->name)));
    else
        ask_for_restart(group, process, fails,
                        format("was started with other settings or %s, so %s", variable, weakness));
}

/* The modes in the process's memory decide. The files only tell whether a restart would mend it. */
static void judge_guard(struct group *group, const struct process *process, enum library guard,
                        const struct program_settings *settings)
{
    struct report *report = group->report;
    const struct modes *next = &settings->modes, *now = &process->modes[guard];
    if (!now->is_known && report->enforcing)
        add_finding(group, process, STATE_UNREADABLE, true,
                    "does not show its mode; try as root, with ptrace allowed");
    if (!now->is_known)
        now = next;
    const char *weakness = weakness_of(guard, now, true);
    bool fails = weakness_of(guard, now, report->enforcing);
    if (weakness_of(guard, now, false) && weakness_of(guard, next, false))
        group->state = MAX(group->state, STATE_UNGUARDED);
    if (fails)
        judge_modes(report, settings, guard);
    if (fails && guard == LIBRARY_RACEGUARD && group->unit)
        judge_drop_in(report, group->unit->name, group->drop_in);
    if (weakness && !weakness_of(guard, next, fails ? report->enforcing : true))
        explain_other_mode(group, process, guard, fails, weakness);
    if (guard != LIBRARY_RACEGUARD)
        return;
    if (group->unit && now->raceguard_level < next->raceguard_level)
        ask_for_restart(group, process, report->enforcing, "is not hardened yet");
    judge_exceptions(report, settings);
}

static void judge_process(struct group *group, const struct process *process)
{
    if (process->maps_error) {
        add_finding(
            group, process, STATE_UNREADABLE, true,
            format("does not show its maps: %s; try as root", strerror(process->maps_error)));
        return;
    }
    judge_presence(group, process);
    if (!process->guards)
        return;
    const char *root = config_root_of(process->thread);
    struct program_settings settings =
        settings_for(config_settings(root), process->executable, group->drop_in.mode);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (report_guards_to_judge(group->report, process->guards) & 1U << guard)
            judge_guard(group, process, guard, &settings);
    const char *changed = config_changed_since(root, process->stat.started);
    if (group->drop_in.path && has_changed_since(group->drop_in.path, process->stat.started))
        changed = group->drop_in.path;
    if (changed)
        ask_for_restart(group, process, group->report->enforcing,
                        format("was started before %s changed", quoted(changed)));
}

void judge_unit_settings(struct report *report, const char *unit)
{
    struct drop_in drop_in = drop_in_of(unit);
    struct program_settings settings = settings_for(config_settings(""), ANY_PROGRAM, drop_in.mode);
    judge_settings(report, &settings, drop_in.guards);
    judge_drop_in(report, unit, drop_in);
}

enum state judge_processes(struct report *report, const struct unit *unit,
                           struct processes processes)
{
    struct group group = {.report = report,
                          .unit = unit,
                          .started = INT64_MAX,
                          .wanted = guards_wanted(report, unit),
                          .system_wide = guards_system_wide()};
    if (unit)
        group.drop_in = drop_in_of(unit->name);
    for (size_t i = 0; i < processes.count; i++) {
        group.somewhere |= processes.items[i].guards;
        group.started = MIN(group.started, processes.items[i].stat.started);
    }
    for (size_t i = 0; i < processes.count; i++)
        judge_process(&group, &processes.items[i]);
    const char *children = unit ? launcher_children(unit->name) : NULL;
    if (children && group.somewhere && !group.system_wide)
        report_warning(report, format("the %s of %s lose the preload; only 'hardshim enable "
                                      "--system' covers them",
                                      children, quoted(unit->name)));
    return group.state;
}
