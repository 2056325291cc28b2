#include "hardshim/status/all.h"

#include "hardshim/status/cgroup.h"
#include "hardshim/status/judge.h"
#include "hardshim/status/loader.h"
#include "hardshim/status/set_id.h"
#include "hardshim/status/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Restarting one of these may cut off whoever does it. */
#define DISRUPTIVE                                                                                 \
    "@(dbus|dbus-broker|systemd-logind|user|*getty|gdm|gdm3|lightdm|sddm|xdm|NetworkManager|"      \
    "networking|ifup|openvpn*|docker|containerd|libvirtd)?(@*).service"

static const char *const state_names[] = {[STATE_GUARDED] = "guarded",
                                          [STATE_NEEDS_RESTART] = "needs-restart",
                                          [STATE_UNGUARDED] = "unguarded",
                                          [STATE_UNREADABLE] = "unknown"};
#define STATE_COUNT (sizeof state_names / sizeof *state_names)

struct listing {
    const char *label;
    json_t *rows;
    json_t *groups; /* for the text form: the names under each heading */
    size_t counts[STATE_COUNT], with_guards;
};

static struct listing new_listing(const char *label)
{
    return (struct listing){.label = label, .rows = json_array(), .groups = json_object()};
}

/* `modes` are the race guard's. */
static void add_row(struct listing *listing, const char *name, enum state state, unsigned guards,
                    struct modes modes)
{
    json_t *names = json_array();
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            json_array_append_new(names, json_string(library_short_name(guard)));
    json_t *row = json_pack("{so ss so}", "name", json_text(name), "state", state_names[state],
                            "guards", names);
    modes.is_known &= (guards & 1U << LIBRARY_RACEGUARD) != 0;
    describe_modes(row, LIBRARY_RACEGUARD, &modes);
    json_array_append_new(listing->rows, row);
    listing->counts[state]++;
    listing->with_guards += guards != 0;

    const char *heading = format("%s, %s", listing->label, state_names[state]);
    if (guards)
        heading = format("%s, with %s", heading, guard_names(guards));
    if (modes.is_known)
        heading = format("%s (%s, %s)", heading, mode_name(LIBRARY_RACEGUARD, &modes),
                         level_name(&modes));
    if (!json_object_get(listing->groups, heading))
        json_object_set_new(listing->groups, heading, json_array());
    json_array_append_new(json_object_get(listing->groups, heading), json_text(quoted(name)));
}

/* A service has the guards that all of its processes have, in the weakest of their modes. */
static enum state add_service(struct report *report, struct listing *listing,
                              const struct unit *unit, struct processes processes)
{
    struct modes weakest = {.is_known = true, .raceguard_level = LEVEL_HARDENED};
    unsigned guards = ALL_GUARDS;
    for (size_t i = 0; i < processes.count; i++) {
        const struct modes *modes = &processes.items[i].modes[LIBRARY_RACEGUARD];
        guards &= processes.items[i].guards;
        weakest.is_known &= modes->is_known;
        weakest.raceguard_mode = MAX(weakest.raceguard_mode, modes->raceguard_mode);
        weakest.raceguard_level = MIN(weakest.raceguard_level, modes->raceguard_level);
    }
    enum state state = judge_processes(report, unit, processes);
    add_row(listing, unit ? unit->name : process_label(processes.items), state, guards, weakest);
    return state;
}

static struct processes processes_of(struct unit unit)
{
    return processes_inspect(unit_pids(unit), false);
}

void judge_enabled_services(struct report *report, const char **units)
{
    if (*units && !systemd_is_running())
        report_warning(report, "systemd is not running, so no unit's processes were checked");
    for (; *units && systemd_is_running(); units++) {
        struct units workers = unit_workers(systemd_unit(*units));
        for (int i = 0; i < workers.count; i++)
            judge_processes(report, &workers.items[i], processes_of(workers.items[i]));
    }
}

static void list_services(struct report *report, struct listing *listing)
{
    struct units units = systemd_units("*.service");
    for (int i = 0; i < units.count; i++) {
        struct unit unit = units.items[i];
        if (!unit_has(unit, "ActiveState", "active") && !unit_has(unit, "ActiveState", "reloading"))
            continue;
        struct processes processes = processes_of(unit);
        if (!processes.count ||
            add_service(report, listing, &unit, processes) != STATE_NEEDS_RESTART)
            continue;
        bool later = fnmatch(DISRUPTIVE, unit.name, FNM_EXTMATCH) == 0 ||
                     unit_has(unit, "RefuseManualStop", "yes");
        json_array_append_new(json_object_get(report->root, later ? "restart_later" : "restart"),
                              json_text(unit.name));
    }
}

static bool shares_our_root(pid_t pid)
{
    return strcmp(proc_link(pid, "ns/mnt"), proc_link(getpid(), "ns/mnt")) == 0 &&
           strcmp(proc_link(pid, "root"), proc_link(getpid(), "root")) == 0;
}

/* Without systemd, the services are the processes that have a guard, and the daemons: children of
 * process 1 in another session, with no terminal. Whatever runs this command is not one. */
static void list_daemons(struct report *report, struct listing *listing)
{
    struct pids all = proc_all(), callers = {0}, others = {0};
    struct proc_stat init = {0};
    proc_stat(1, &init);
    for (pid_t pid = getpid(); pid > 0; pid = (pid_t)proc_status_number(pid, "PPid"))
        pids_add(&callers, pid);
    for (size_t i = 0; i < all.count; i++)
        if (!pids_have(callers, all.items[i]) && shares_our_root(all.items[i]))
            pids_add(&others, all.items[i]);
    struct processes found = processes_inspect(others, false);
    for (struct process *process = found.items; process < found.items + found.count; process++) {
        struct proc_stat stat = process->stat;
        if (process->guards ||
            (stat.parent == 1 && stat.session != init.session && !stat.has_terminal))
            add_service(report, listing, NULL, (struct processes){process, 1});
    }
}

static void list_set_id(struct report *report, struct listing *listing)
{
    for (const char **path = find_set_id_files(report); *path; path++) {
        struct program program;
        const char *paths[GUARD_COUNT];
        int fd = open(*path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        bool is_read = fd >= 0 && program_inspect(fd, *path, &program);
        if (!is_read && errno != ENOENT)
            report_problem(report, VERDICT_UNKNOWN,
                           format("cannot read %s: %m; try as root", quoted(*path)));
        if (fd >= 0)
            close(fd);
        if (!is_read || program.kind == PROGRAM_SCRIPT || program.kind == PROGRAM_OTHER ||
            program.kind == PROGRAM_LIBRARY)
            continue;
        unsigned guards = guards_loaded_by(&program, paths);
        if (guards && !uses_system_loader(&program))
            guards = 0;
        struct program_settings settings =
            settings_for(config_settings(""), *path, (struct mode){0});
        judge_settings(report, &settings, guards);
        enum state state = guards ? STATE_GUARDED : STATE_UNGUARDED;
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            if ((guards & 1U << guard) && weakness_of(guard, &settings.modes, false))
                state = STATE_UNGUARDED;
        add_row(listing, *path, state, guards, settings.modes);
    }
}

static json_t *add_totals(struct report *report, const struct listing *listing)
{
    json_t *totals = json_object();
    const char *line = format("%s: %zu in all", listing->label, json_array_size(listing->rows));
    for (size_t state = 0; state < STATE_COUNT; state++) {
        size_t count = listing->counts[state];
        json_object_set_new(totals, state_names[state], json_integer((json_int_t)count));
        if (count || state == STATE_GUARDED)
            line = format("%s, %zu %s", line, count,
                          state == STATE_NEEDS_RESTART ? "to restart" : state_names[state]);
    }
    report_line(report, line);
    return totals;
}

static void add_restart_command(struct report *report, const char *key, const char *heading)
{
    const json_t *units = json_object_get(report->root, key);
    const char *command = "    systemctl restart";
    if (!json_array_size(units))
        return;
    for (size_t i = 0; i < json_array_size(units); i++)
        command = format("%s %s", command, shell_word(json_string_value(json_array_get(units, i))));
    report_line(report, heading);
    report_line(report, command);
}

/* The worst state comes first. Within a group, the names were added in sorted order. */
static void add_groups(struct report *report, const struct listing *listing)
{
    for (size_t state = STATE_COUNT; state-- > 0;) {
        const char *heading, *start = format("%s, %s", listing->label, state_names[state]);
        const json_t *names;
        json_object_foreach(listing->groups, heading, names)
        {
            if (strncmp(heading, start, strlen(start)) != 0)
                continue;
            report_line(report, format("\n%s:", heading));
            for (size_t i = 0; i < json_array_size(names); i++)
                report_line(report, format("    %s", json_string_value(json_array_get(names, i))));
        }
    }
    json_decref(listing->groups);
}

size_t list_all(struct report *report)
{
    bool has_systemd = systemd_is_running();
    struct listing services = new_listing(has_systemd ? "services" : "processes without systemd"),
                   set_id = new_listing("set-id programs");
    report_field(report, "restart", json_array());
    report_field(report, "restart_later", json_array());
    (has_systemd ? list_services : list_daemons)(report, &services);
    list_set_id(report, &set_id);
    report_field(report, "services", has_systemd ? services.rows : json_null());
    report_field(report, "daemons", has_systemd ? json_null() : services.rows);
    report_field(report, "set_id", set_id.rows);

    json_t *machine_lines = report->lines, *totals = report_field(report, "totals", json_object());
    report->lines = allocated(json_array());
    json_object_set_new(totals, "services", add_totals(report, &services));
    json_object_set_new(totals, "set_id", add_totals(report, &set_id));
    add_restart_command(report, "restart", "to restart what needs it:");
    add_restart_command(report, "restart_later",
                        "these may cut off sessions or the network, so pick a time, or reboot:");
    report_line(report, "");
    json_array_extend(report->lines, machine_lines);
    json_decref(machine_lines);
    add_groups(report, &services);
    add_groups(report, &set_id);
    report_line(report, "");
    return services.with_guards + set_id.with_guards;
}
