/* Compares running processes with the guards and settings that they should have, and says what
 * would mend each difference. */
#include "hardshim/host/i386.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/tree.h"
#include "hardshim/status/status.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

/* The processes of one unit, or those that were named by pid, and the findings so far. */
struct group {
    const struct unit *unit;
    struct drop_in drop_in;
    unsigned wanted; /* if this set of guards is empty, any one will do */
    unsigned system_wide, in_any_process;
    int64_t oldest_start;
    const struct process *process; /* the one that is being judged */
    enum state state;
};

/* Plain --all is a survey, which lists unguarded and stale services without failing. */
static bool is_survey(void)
{
    return status_options.all && !status_options.enforcing;
}

/* Unless it `fails` the check, a finding is only a warning. */
static void add_finding(struct group *group, enum state state, bool fails, const char *finding)
{
    const char *who = group->unit ? quoted(group->unit->name) : group->process->label;
    group->state = MAX(group->state, state);
    if (fails)
        report_finding(state == STATE_UNREADABLE ? UNKNOWN : FAILURE, "%s %s", who, finding);
    else if (!is_survey())
        report_finding(WARNING, "%s %s", who, finding);
}

static void ask_for_restart(struct group *group, bool fails, const char *cause)
{
    const char *remedy = "restart it";
    if (group->unit)
        remedy = format("run: systemctl restart %s", shell_word(group->unit->name));
    add_finding(group, STATE_NEEDS_RESTART, fails, format("%s; %s", cause, remedy));
}

static bool has_changed_since(const char *path, int64_t then)
{
    struct stat status;
    return path && stat(path, &status) == 0 &&
           status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec > then;
}

/* Why restarting the unit would not give it its guards, and what to do instead; or NULL. */
static const char *why_unit_restart_would_not_help(const struct group *group)
{
    const char *unit = shell_word(group->unit->name);
    if (fnmatch("snap.*", group->unit->name, 0) == 0)
        return "it " SNAP_OBSTACLE;
    if (group->drop_in.is_private && missing_guards(group->wanted, group->drop_in.guards))
        return format("its own preload list hides the machine's; run: hardshim enable %s", unit);
    if (missing_guards(group->wanted, group->drop_in.guards | group->system_wide))
        return format("run: hardshim enable %s",
                      launcher_children(group->unit->name) ? "--system" : unit);
    if (missing_guards(group->wanted, group->system_wide) &&
        !missing_guards(group->wanted, group->in_any_process))
        return format("%s was started without the unit's LD_PRELOAD; run: hardshim enable --system",
                      quoted(group->process->executable));
    if (has_changed_since(PRELOAD_FILE, group->oldest_start) ||
        has_changed_since(group->drop_in.path, group->oldest_start))
        return NULL;
    return format("it was started since it was enabled, so look for a cause such as AppArmor, "
                  "SELinux, RootDirectory= or another LD_PRELOAD in 'systemctl cat'; run: "
                  "systemctl restart %s",
                  unit);
}

/* The same for any process. A program on a network file system is not read, as that could hang. */
static const char *why_restart_would_not_help(const struct group *group)
{
    struct program program;
    const char *path = group->process->executable;
    bool is_read = path_is_local(path) && process_read_program(group->process, &program);
    if (is_read && !is_i386(&program) && program_obstacle(&program))
        return format("%s %s", quoted(path), program_obstacle(&program));
    if (is_read && is_i386(&program) && group->system_wide && !guards_loaded_by(&program))
        return format("%s is a 32-bit program, so " I386_REMEDY, quoted(path));
    if (group->unit)
        return why_unit_restart_would_not_help(group);
    if (missing_guards(group->wanted, group->system_wide))
        return "start it again through 'hardshim run'";
    return NULL;
}

static void judge_presence(struct group *group)
{
    const char *missing = missing_guards(group->wanted, group->process->guards);
    const char *obstacle = missing ? why_restart_would_not_help(group) : NULL;
    if (obstacle)
        add_finding(group, STATE_UNGUARDED, !is_survey(), format("%s; %s", missing, obstacle));
    else if (missing)
        ask_for_restart(group, !is_survey(), missing);
    if (group->process->stale)
        ask_for_restart(group, !is_survey(),
                        format("has a stale copy of %s", guard_names(group->process->stale)));
}

/* An instance may have its drop-in from its template, which is then the one to enable again. */
static void judge_drop_in(const char *unit, struct drop_in drop_in)
{
    if (!status_options.enforcing || !drop_in.mode.audit)
        return;
    if (!strstr(drop_in.path, format("/%s.d/", unit)))
        unit = unit_template(unit);
    report_finding(FAILURE, "%s only audits, as %s says; run: %s", quoted(unit),
                   quoted(drop_in.path),
                   enforce_command(unit, drop_in.guards, drop_in.mode.hardened));
}

/* For a process whose guard is weaker than the files would now make it. */
static void explain_other_mode(struct group *group, enum library guard, bool fails,
                               const char *weakness)
{
    const char *variable = config_variable(guard == LIBRARY_RAF ? KEY_SCAN : KEY_MODE);
    if (group->unit && !group->drop_in.mode.audit && unit_variable(*group->unit, variable))
        add_finding(group, STATE_UNGUARDED, fails,
                    format("sets %s, so %s; to find that line, run: systemctl cat %s", variable,
                           weakness, shell_word(group->unit->name)));
    else
        ask_for_restart(group, fails,
                        format("was started with other settings or %s, so %s", variable, weakness));
}

static bool may_set_own_level(const struct unit *unit)
{
    return !unit || unit_variable(*unit, config_variable(KEY_LEVEL)) ||
           *unit_property(*unit, "EnvironmentFiles");
}

/* Whether the race guard in a process has the settings that its next start would give it. */
static void compare_with_files(struct group *group, const struct program_settings *settings)
{
    const struct modes *next = &settings->modes, *now = &group->process->modes[LIBRARY_RACEGUARD];
    bool enforcing = status_options.enforcing, all_fit = judge_exceptions(settings, enforcing);
    if (!now->is_known || group->process->stale & 1U << LIBRARY_RACEGUARD)
        return;
    if (now->raceguard_level < next->raceguard_level)
        ask_for_restart(group, enforcing, "is not hardened yet");
    if (now->raceguard_level > next->raceguard_level && !may_set_own_level(group->unit))
        ask_for_restart(group, enforcing, "is still hardened");
    if (group->unit && next->raceguard_mode == RACEGUARD_AUDIT &&
        now->raceguard_mode < RACEGUARD_AUDIT)
        ask_for_restart(group, enforcing, "does not audit yet");
    if (memcmp(now->mark, MODES_MARK, sizeof now->mark) != 0)
        add_finding(group, enforcing ? STATE_UNREADABLE : STATE_GUARDED, enforcing,
                    format("has another version of the race guard, whose exceptions cannot be "
                           "checked; upgrade %s",
                           quoted(group->process->paths[LIBRARY_RACEGUARD])));
    else if (now->exemptions_lost && all_fit)
        ask_for_restart(group, true, "dropped exceptions for want of memory");
    else if (now->config_hash != next->config_hash)
        ask_for_restart(group, enforcing,
                        "was started before the config changed, or cannot read it");
}

/* The modes in the process's memory decide. The files only tell whether a restart would mend it. */
static void judge_guard(struct group *group, enum library guard,
                        const struct program_settings *settings)
{
    bool enforcing = status_options.enforcing;
    const struct modes *next = &settings->modes, *now = &group->process->modes[guard];
    if (!now->is_known && enforcing)
        add_finding(group, STATE_UNREADABLE, true,
                    "does not show its mode; try as root, with ptrace allowed");
    if (!now->is_known)
        now = next;
    const char *weakness = weakness_of(guard, now, true);
    bool fails = weakness_of(guard, now, enforcing);
    if (weakness_of(guard, now, false) && weakness_of(guard, next, false))
        group->state = MAX(group->state, STATE_UNGUARDED);
    if (fails)
        judge_modes(settings, guard);
    if (fails && guard == LIBRARY_RACEGUARD && group->unit)
        judge_drop_in(group->unit->name, group->drop_in);
    if (weakness && !weakness_of(guard, next, enforcing || !fails))
        explain_other_mode(group, guard, fails, weakness);
    if (guard == LIBRARY_RACEGUARD)
        compare_with_files(group, settings);
}

static void judge_process(struct group *group, const struct process *process)
{
    group->process = process;
    if (process->maps_error) {
        const char *cause = strerror(process->maps_error);
        add_finding(group, STATE_UNREADABLE, true,
                    format("does not show its maps: %s; try as root", cause));
        return;
    }
    judge_presence(group);
    if (!process->guards)
        return;
    struct program_settings settings = settings_for(config_settings(process_config_root(process)),
                                                    process->executable, group->drop_in.mode);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (is_judged(guard, process->guards))
            judge_guard(group, guard, &settings);
}

void judge_unit_settings(const char *unit)
{
    struct drop_in drop_in = drop_in_of(unit);
    judge_settings(ANY_PROGRAM, drop_in.mode, drop_in.guards);
    judge_drop_in(unit, drop_in);
}

enum state judge_processes(const struct unit *unit, struct processes processes)
{
    struct group group = {.unit = unit,
                          .oldest_start = INT64_MAX,
                          .wanted = status_options.required,
                          .system_wide = guards_system_wide()};
    if (unit)
        group.drop_in = drop_in_of(unit->name);
    if (unit && !group.wanted)
        group.wanted = group.drop_in.guards | group.system_wide;
    for (size_t i = 0; i < processes.count; i++) {
        group.in_any_process |= processes.items[i].guards;
        group.oldest_start = MIN(group.oldest_start, processes.items[i].stat.started);
    }
    for (size_t i = 0; i < processes.count; i++)
        judge_process(&group, &processes.items[i]);
    const char *children = unit ? launcher_children(unit->name) : NULL;
    if (children && group.in_any_process && !group.system_wide)
        report_finding(WARNING,
                       "the %s of %s lose the preload; only 'hardshim enable --system' covers them",
                       children, quoted(unit->name));
    return group.state;
}
