/* What is enabled on this machine. Each check returns how many things it found. */
#include "hardshim/host/auditd.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/status/status.h"

#include <errno.h>
#include <unistd.h>

static size_t list(const char *key, const char *label, const char *const *items)
{
    json_t *array = report_field(key, json_array());
    if (!*items)
        report_line("%s: none", label);
    for (; *items; items++) {
        json_array_append_new(array, json_text(*items));
        report_line("%s: %s", label, quoted(*items));
    }
    return json_array_size(array);
}

static void require_public(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !(status.st_mode & S_IROTH))
        report_finding(
            FAILURE,
            "other users cannot read %s, so their programs are unguarded; run: chmod o+r %s",
            quoted(path), shell_word(path));
}

static size_t check_system_wide(void)
{
    if (access(PRELOAD_FILE, R_OK) != 0 && errno != ENOENT)
        report_finding(UNKNOWN, "cannot read " PRELOAD_FILE ": %m; try as root");
    for (const char *const *entry = preload_entries(); *entry; entry++) {
        const char *path = loader_find(ordinary_program(), *entry);
        require_public(PRELOAD_FILE);
        if (path)
            require_public(path);
        else
            report_finding(FAILURE,
                           "%s names %s, which does not load; run: hardshim enable --system",
                           PRELOAD_FILE, quoted(*entry));
    }
    return list("system", "system-wide", preload_entries());
}

/* With --all, the processes of every service are judged later. */
static size_t check_units(void)
{
    const char **units = drop_in_units();
    for (const char **unit = units; *unit; unit++)
        judge_unit_settings(*unit);
    for (const char **unit = units; *unit && status_options.enforcing && !status_options.all;
         unit++) {
        if (!systemd_is_running()) {
            report_finding(WARNING, "systemd is not running, so no unit's processes were checked");
            break;
        }
        struct units workers = unit_workers(systemd_unit(*unit));
        for (const struct unit *at = workers.items; at < workers.items + workers.count; at++)
            judge_processes(at, processes_inspect(unit_pids(*at), false));
    }
    return list("units", "unit", units);
}

static void check_wrapped_program(const char *path)
{
    struct program program;
    if (!program_resolve(path, &program) && errno != ENOENT) {
        report_finding(UNKNOWN, "cannot read %s: %m", quoted(path));
        return;
    }
    if (missing_guards(program.needed_guards, program.needed_guards & guards_loaded_by(&program)))
        report_finding(FAILURE, "%s is %s; run: hardshim %s %s", quoted(path),
                       program.needed_guards ? "wrapped with a library that is gone"
                                             : "no longer wrapped",
                       access(path, F_OK) == 0 ? "wrap" : "unwrap", shell_word(path));
    judge_settings(path, (struct mode){0}, program.needed_guards);
}

static size_t check_wrapped(void)
{
    if (geteuid() != 0) {
        report_field("wrapped", json_null());
        report_line("wrapped: only root can list them");
        return 0;
    }
    const char *const *paths = (const char *const *)wrap_recorded_programs();
    for (const char *const *path = paths; *path; path++)
        check_wrapped_program(*path);
    return list("wrapped", "wrapped", paths);
}

static void check_kernel(void)
{
    static const char *const kinds[] = {"symlinks", "hardlinks", "fifos", "regular", NULL};
    json_t *values = report_field("sysctls", json_object());
    for (const char *const *kind = kinds; *kind; kind++) {
        const char *name = format("fs.protected_%s", *kind);
        const char *text = read_whole_file(format("/proc/sys/fs/protected_%s", *kind));
        long value = text ? strtol(text, NULL, 10) : -1;
        json_object_set_new(values, name, text ? json_integer(value) : json_null());
        report_line("%s: %s", name, text ? format("%ld", value) : "unreadable");
        if (value == 0)
            report_finding(
                WARNING,
                "%s is off, and it stops races that the guards miss; run: sysctl -w %s=1, and "
                "keep that in /etc/sysctl.d",
                name, name);
    }
    const char *gap = auditd_gap();
    if (gap)
        report_finding(WARNING, "%s", gap);
}

void status_of_machine(void)
{
    report_begin("machine", NULL);
    size_t enabled = check_system_wide();
    enabled += check_units();
    enabled += check_wrapped();
    check_kernel();
    status_of_installed_config(enabled);
    if (status_options.all)
        enabled += status_of_all();
    report_field("guarded", json_boolean(enabled));
    if (!enabled)
        report_finding(status_options.enforcing ? FAILURE : WARNING,
                       "nothing is guarded%s; run: hardshim enable --system",
                       geteuid() == 0 ? ""
                                      : ", apart from wrapped programs, which only root can list");
}
