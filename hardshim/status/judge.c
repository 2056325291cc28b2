#include "hardshim/status/judge.h"

#include "hardshim/host/i386.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/systemd/launchers.h"
#include "hardshim/host/tree.h"
#include "hardshim/status/loader.h"
#include "hardshim/status/settings.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* The processes of one unit, or those that were named by pid, and the findings so far. */
struct group {
    struct report *report;
    const struct unit *unit;
    struct drop_in drop_in;
    unsigned wanted, system_wide; /* sets of guards, as is the next */
    unsigned in_any_process;
    int64_t oldest_start;
    enum state state;
};

const char *process_label(const struct process *process)
{
    return format("process %d (%s)", process->pid, quoted(process->stat.name));
}

/* If the set is empty, any one guard will do. */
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
                group->unit
                    ? format("%s; run: systemctl restart %s", cause, shell_word(group->unit->name))
                    : format("%s; restart it", cause));
}

static bool has_changed_since(const char *path, int64_t then)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec > then;
}

/* Why restarting the unit would not give it its guards, and what to do instead; or NULL. */
static const char *why_unit_restart_is_no_cure(const struct group *group,
                                               const struct process *process)
{
    const char *unit = shell_word(group->unit->name), *drop_in = group->drop_in.path;
    if (group->drop_in.is_private && missing_guards(group->wanted, group->drop_in.guards))
        return format("its own preload list hides the machine's; run: hardshim enable %s", unit);
    if (missing_guards(group->wanted, group->drop_in.guards | group->system_wide))
        return format("run: hardshim enable %s",
                      launcher_children(group->unit->name) ? "--system" : unit);
    if (missing_guards(group->wanted, group->system_wide) &&
        !missing_guards(group->wanted, group->in_any_process))
        return format("%s was started without the unit's LD_PRELOAD; run: hardshim enable --system",
                      quoted(process->executable));
    if (has_changed_since(PRELOAD_FILE, group->oldest_start) ||
        (drop_in && has_changed_since(drop_in, group->oldest_start)))
        return NULL;
    return format("it was started since it was enabled, so look for a cause such as AppArmor, "
                  "SELinux, RootDirectory= or another LD_PRELOAD in 'systemctl cat'; run: "
                  "systemctl restart %s",
                  unit);
}

/* The same for any process. A program on a network file system is not read, as that could hang. */
static const char *why_restart_is_no_cure(const struct group *group, const struct process *process)
{
    struct program program;
    const char *paths[GUARD_COUNT], *name = quoted(process->executable);
    bool is_read = path_is_local(process->executable) && process_read_program(process, &program);
    if (is_read && !is_i386(&program) && program_obstacle(&program))
        return format("%s %s", name, program_obstacle(&program));
    if (is_read && is_i386(&program) && group->system_wide && !guards_loaded_by(&program, paths))
        return format("%s is a 32-bit program, so " I386_REMEDY, name);
    if (group->unit)
        return why_unit_restart_is_no_cure(group, process);
    if (missing_guards(group->wanted, group->system_wide))
        return "start it again through 'hardshim run'";
    return NULL;
}

static void judge_presence(struct group *group, const struct process *process)
{
    bool fails = !is_survey(group->report);
    const char *missing = missing_guards(group->wanted, process->guards);
    const char *obstacle = missing ? why_restart_is_no_cure(group, process) : NULL;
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
                           weakness, shell_word(group->unit->name)));
    else
        ask_for_restart(group, process, fails,
                        format("was started with other settings or %s, so %s", variable, weakness));
}

static bool may_set_own_level(const struct unit *unit)
{
    return !unit || unit_variable(*unit, config_variable(KEY_LEVEL)) ||
           *unit_property(*unit, "EnvironmentFiles");
}

/* Whether the race guard in a process has the settings that its next start would give it. */
static void compare_with_files(struct group *group, const struct process *process,
                               const struct program_settings *settings)
{
    const struct modes *next = &settings->modes, *now = &process->modes[LIBRARY_RACEGUARD];
    bool enforcing = group->report->enforcing, all_fit = judge_exceptions(group->report, settings);
    if (!now->is_known || process->stale & 1U << LIBRARY_RACEGUARD)
        return;
    if (now->raceguard_level < next->raceguard_level)
        ask_for_restart(group, process, enforcing, "is not hardened yet");
    if (now->raceguard_level > next->raceguard_level && !may_set_own_level(group->unit))
        ask_for_restart(group, process, enforcing, "is still hardened");
    if (group->unit && next->raceguard_mode == RACEGUARD_AUDIT &&
        now->raceguard_mode < RACEGUARD_AUDIT)
        ask_for_restart(group, process, enforcing, "does not audit yet");
    if (memcmp(now->mark, MODES_MARK, sizeof now->mark) != 0)
        add_finding(group, process, enforcing ? STATE_UNREADABLE : STATE_GUARDED, enforcing,
                    format("has another version of the race guard, whose exceptions cannot be "
                           "checked; upgrade %s",
                           quoted(process->paths[LIBRARY_RACEGUARD])));
    else if (now->exemptions_lost && all_fit)
        ask_for_restart(group, process, true, "dropped exceptions for want of memory");
    else if (now->config_hash != next->config_hash)
        ask_for_restart(group, process, enforcing,
                        "was started before the config changed, or cannot read it");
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
    if (guard == LIBRARY_RACEGUARD)
        compare_with_files(group, process, settings);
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
    const char *root = process_config_root(process);
    struct program_settings settings =
        settings_for(config_settings(root), process->executable, group->drop_in.mode);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (report_guards_to_judge(group->report, process->guards) & 1U << guard)
            judge_guard(group, process, guard, &settings);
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
                          .oldest_start = INT64_MAX,
                          .wanted = guards_wanted(report, unit),
                          .system_wide = guards_system_wide()};
    if (unit)
        group.drop_in = drop_in_of(unit->name);
    for (size_t i = 0; i < processes.count; i++) {
        group.in_any_process |= processes.items[i].guards;
        group.oldest_start = MIN(group.oldest_start, processes.items[i].stat.started);
    }
    for (size_t i = 0; i < processes.count; i++)
        judge_process(&group, &processes.items[i]);
    const char *children = unit ? launcher_children(unit->name) : NULL;
    if (children && group.in_any_process && !group.system_wide)
        report_warning(report, format("the %s of %s lose the preload; only 'hardshim enable "
                                      "--system' covers them",
                                      children, quoted(unit->name)));
    return group.state;
}
