/* 'status --all': every running service and set-id program, guarded or not.
 *
 * Any user can make a set-id file. It is opened through its directory's descriptor, without
 * following a link, and is only read; see host/program.c and loader.c.
 */
#include "hardshim/host/tree.h"
#include "hardshim/status/status.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Restarting one of these may cut off whoever does it. */
#define DISRUPTIVE                                                                                 \
    "@(dbus|dbus-broker|systemd-logind|user|*getty|gdm|gdm3|lightdm|sddm|xdm|NetworkManager|"      \
    "networking|ifup|openvpn*|docker|containerd|libvirtd)?(@*).service"

static const char *const state_names[] = {[STATE_GUARDED] = "guarded",
                                          [STATE_NEEDS_RESTART] = "needs-restart",
                                          [STATE_UNGUARDED] = "unguarded",
                                          [STATE_UNREADABLE] = "unknown"};

struct row {
    const char *name;
    enum state state;
    unsigned guards;
    struct modes modes;  /* the race guard's */
    const char *heading; /* under which the text form lists it */
};

struct table {
    const char *label;
    struct row *rows;
    size_t count;
};

static struct row *add_row(struct table *table, const char *name)
{
    table->rows = grown(table->rows, table->count, sizeof *table->rows);
    table->rows[table->count].name = name;
    return &table->rows[table->count++];
}

/* A service has the guards that all of its processes have, in the weakest of their modes. */
static enum state add_service(struct table *table, const struct unit *unit,
                              struct processes processes)
{
    struct row *row = add_row(table, unit ? unit->name : processes.items->label);
    row->guards = ALL_GUARDS;
    row->modes = (struct modes){.is_known = true, .raceguard_level = LEVEL_HARDENED};
    for (size_t i = 0; i < processes.count; i++) {
        const struct modes *modes = &processes.items[i].modes[LIBRARY_RACEGUARD];
        row->guards &= processes.items[i].guards;
        row->modes.is_known &= modes->is_known;
        row->modes.raceguard_mode = MAX(row->modes.raceguard_mode, modes->raceguard_mode);
        row->modes.raceguard_level = MIN(row->modes.raceguard_level, modes->raceguard_level);
    }
    return row->state = judge_processes(unit, processes);
}

static void find_services(struct table *table, json_t *restart, json_t *restart_later)
{
    struct units units = systemd_units("*.service");
    for (int i = 0; i < units.count; i++) {
        struct unit unit = units.items[i];
        if (!unit_has(unit, "ActiveState", "active") && !unit_has(unit, "ActiveState", "reloading"))
            continue;
        struct processes processes = processes_inspect(unit_pids(unit), false);
        if (!processes.count || add_service(table, &unit, processes) != STATE_NEEDS_RESTART)
            continue;
        bool later = fnmatch(DISRUPTIVE, unit.name, FNM_EXTMATCH) == 0 ||
                     unit_has(unit, "RefuseManualStop", "yes");
        json_array_append_new(later ? restart_later : restart, json_text(unit.name));
    }
}

/* Without systemd, the services are the processes that have a guard, and the daemons: children of
 * process 1 in another session, with no terminal. Whatever runs this command is not one. */
static void find_daemons(struct table *table)
{
    struct pids all = proc_all(), callers = {0}, others = {0};
    struct proc_stat init = {0}, stat;
    proc_stat(1, &init);
    for (pid_t pid = getpid(); proc_stat(pid, &stat); pid = stat.parent)
        pids_add(&callers, pid);
    for (const pid_t *pid = all.items; pid < all.items + all.count; pid++)
        if (!pids_have(callers, *pid) && proc_shares(*pid, "ns/mnt") && proc_shares(*pid, "root"))
            pids_add(&others, *pid);
    struct processes found = processes_inspect(others, false);
    for (struct process *process = found.items; process < found.items + found.count; process++) {
        stat = process->stat;
        if (process->guards ||
            (stat.parent == 1 && stat.session != init.session && !stat.has_terminal))
            add_service(table, NULL, (struct processes){process, 1});
    }
}

static void add_set_id_program(struct table *table, const struct tree_entry *entry)
{
    struct program program;
    const char *path = format("%s", entry->path);
    int fd = openat(entry->directory, entry->name,
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool is_read = fd >= 0 && program_inspect(fd, path, &program);
    if (!is_read && errno != ENOENT)
        report_finding(UNKNOWN, "cannot read %s: %m; try as root", quoted(path));
    if (fd >= 0)
        close(fd);
    if (!is_read || program.kind == PROGRAM_SCRIPT || program.kind == PROGRAM_OTHER ||
        program.kind == PROGRAM_LIBRARY)
        return;
    struct row *row = add_row(table, path);
    row->guards = guards_loaded_by(&program);
    if (row->guards && !uses_system_loader(&program))
        row->guards = 0;
    row->modes = judge_settings(path, (struct mode){0}, row->guards);
    row->state = row->guards ? STATE_GUARDED : STATE_UNGUARDED;
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if ((row->guards & 1U << guard) && weakness_of(guard, &row->modes, false))
            row->state = STATE_UNGUARDED;
}

/* Any user can make a very long path, so that must not change the result. Only the first error is
 * reported, as an ordinary user would get hundreds. */
static bool find_set_id(const struct tree_entry *entry, void *table)
{
    static bool has_failed;
    struct stat status = {0};
    int error = entry->error;
    if (error == EMFILE || strlen(entry->path) >= PATH_MAX) {
        report_finding(WARNING, "very deep paths were not searched, below %s",
                       quoted(format("%.60s", entry->path)));
        return false;
    }
    if (entry->type == DT_REG &&
        fstatat(entry->directory, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        error = errno;
    if (error && error != ENOENT && !has_failed)
        has_failed =
            report_finding(UNKNOWN, "some set-id programs may be missed; cannot search %s: %s",
                           quoted(entry->path), strerror(error));
    if ((status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) &&
        ((status.st_mode & (S_ISUID | S_ISGID)) ||
         lgetxattr(entry->path, "security.capability", NULL, 0) > 0))
        add_set_id_program(table, entry);
    return true;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct row *)one)->name, ((const struct row *)other)->name);
}

/* The worst state comes first. */
static int by_heading(const void *one, const void *other)
{
    const struct row *a = one, *b = other;
    int order = a->state == b->state ? strcmp(a->heading, b->heading) : (int)(b->state - a->state);
    return order ? order : by_name(a, b);
}

/* Lists the rows as JSON, and then as text, grouped. Returns how many have a guard. */
static size_t list_rows(struct table *table, const char *key)
{
    size_t with_guards = 0;
    json_t *list = report_field(key, json_array());
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = &table->rows[i];
        json_t *guards = json_array();
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            if (row->guards & 1U << guard)
                json_array_append_new(guards, json_string(library_short_name(guard)));
        row->modes.is_known &= (row->guards & 1U << LIBRARY_RACEGUARD) != 0;
        const char *mode = mode_name(LIBRARY_RACEGUARD, &row->modes);
        const char *level = level_name(&row->modes);
        json_array_append_new(list, json_pack("{so ss so ss? ss?}", "name", json_text(row->name),
                                              "state", state_names[row->state], "guards", guards,
                                              "mode", mode, "level", level));
        row->heading = format("%s, %s%s%s%s", table->label, state_names[row->state],
                              row->guards ? ", with " : "", guard_names(row->guards),
                              mode ? format(" (%s, %s)", mode, level) : "");
        with_guards += row->guards != 0;
    }
    if (table->count)
        qsort(table->rows, table->count, sizeof *table->rows, by_heading);
    for (size_t i = 0; i < table->count; i++) {
        if (i == 0 || strcmp(table->rows[i].heading, table->rows[i - 1].heading) != 0)
            report_line("\n%s:", table->rows[i].heading);
        report_line("    %s", quoted(table->rows[i].name));
    }
    return with_guards;
}

static json_t *count_states(const struct table *table, const char **summary)
{
    json_t *totals = json_object();
    const char *line = format("%s: %zu in all", table->label, table->count);
    for (enum state state = 0; state < STATE_COUNT; state++) {
        int count = 0;
        for (size_t i = 0; i < table->count; i++)
            count += table->rows[i].state == state;
        json_object_set_new(totals, state_names[state], json_integer(count));
        if (count || state == STATE_GUARDED)
            line = format("%s, %d %s", line, count,
                          state == STATE_NEEDS_RESTART ? "to restart" : state_names[state]);
    }
    *summary = format("%s%s\n", *summary, line);
    return totals;
}

static const char *restart_command(const char *heading, const json_t *units)
{
    const char *words = "";
    for (size_t i = 0; i < json_array_size(units); i++)
        words = joined_with(words, " ", shell_word(json_string_value(json_array_get(units, i))));
    return *words ? format("%s:\n    systemctl restart %s\n", heading, words) : "";
}

size_t status_of_all(void)
{
    bool has_systemd = systemd_is_running();
    struct table services = {.label = has_systemd ? "services" : "processes without systemd"};
    struct table set_id = {.label = "set-id programs"};
    json_t *restart = report_field("restart", json_array());
    json_t *later = report_field("restart_later", json_array());
    if (has_systemd)
        find_services(&services, restart, later);
    else
        find_daemons(&services);
    tree_walk("/", find_set_id, &set_id);
    if (set_id.count)
        qsort(set_id.rows, set_id.count, sizeof *set_id.rows, by_name);

    const char *summary = "";
    json_t *totals = report_field("totals", json_object());
    json_object_set_new(totals, "services", count_states(&services, &summary));
    json_object_set_new(totals, "set_id", count_states(&set_id, &summary));
    /* The summary comes first, since the report holds its lines until the end. */
    if (!status_options.json)
        printf("%s%s%s\n", summary, restart_command("to restart what needs it", restart),
               restart_command(
                   "these may cut off sessions or the network, so pick a time, or reboot", later));

    report_field(has_systemd ? "daemons" : "services", json_null());
    size_t with_guards = list_rows(&services, has_systemd ? "services" : "daemons");
    with_guards += list_rows(&set_id, "set_id");
    report_line("%s", "");
    return with_guards;
}
