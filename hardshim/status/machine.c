/* What is enabled on this machine, and whether its config is sound. */
#include "hardshim/host/auditd.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/status/all.h"
#include "hardshim/status/judge.h"
#include "hardshim/status/loader.h"
#include "hardshim/status/settings.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <unistd.h>

/* Returns how many there are. */
static size_t list(struct report *report, const char *key, const char *label,
                   const char *const *items)
{
    json_t *array = report_field(report, key, json_array());
    if (!*items)
        report_line(report, format("%s: none", label));
    for (; *items; items++) {
        json_array_append_new(array, json_text(*items));
        report_line(report, format("%s: %s", label, quoted(*items)));
    }
    return json_array_size(array);
}

static void require_public(struct report *report, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !(status.st_mode & S_IROTH))
        report_problem(report, VERDICT_FAIL,
                       format("other users cannot read %s, so their programs are unguarded; run: "
                              "chmod o+r %s",
                              quoted(path), shell_word(path)));
}

static size_t check_system_wide(struct report *report)
{
    if (access(PRELOAD_FILE, R_OK) != 0 && errno != ENOENT)
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read " PRELOAD_FILE ": %m; try as root"));
    for (const char *const *entry = preload_entries(); *entry; entry++) {
        const char *path = loader_find(ordinary_program(), *entry);
        require_public(report, PRELOAD_FILE);
        if (path)
            require_public(report, path);
        else
            report_problem(report, VERDICT_FAIL,
                           format(PRELOAD_FILE " names %s, which does not load; run: hardshim "
                                               "enable --system",
                                  quoted(*entry)));
    }
    return list(report, "system", "system-wide", preload_entries());
}

static size_t check_units(struct report *report)
{
    const char **units = drop_in_units();
    for (const char **unit = units; *unit; unit++)
        judge_unit_settings(report, *unit);
    if (report->enforcing && !report->all)
        judge_enabled_services(report, units);
    return list(report, "units", "unit", units);
}

static void check_wrapped_program(struct report *report, const char *path)
{
    struct program program;
    const char *paths[GUARD_COUNT], *fault = NULL, *verb = "wrap";
    if (!program_resolve(path, &program) && errno != ENOENT) {
        report_problem(report, VERDICT_UNKNOWN, format("cannot read %s: %m", quoted(path)));
        return;
    }
    unsigned needed = 0, loaded = guards_loaded_by(&program, paths);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (program.needed[guard])
            needed |= 1U << guard;
    if (!needed)
        fault = "is no longer wrapped";
    else if (needed & ~loaded)
        fault = "is wrapped with a library that is gone";
    if (access(path, F_OK) != 0)
        verb = "unwrap";
    if (fault)
        report_problem(
            report, VERDICT_FAIL,
            format("%s %s; run: hardshim %s %s", quoted(path), fault, verb, shell_word(path)));
    struct program_settings settings = settings_for(config_settings(""), path, (struct mode){0});
    judge_settings(report, &settings, needed);
}

static size_t check_wrapped(struct report *report)
{
    if (geteuid() != 0) {
        report_field(report, "wrapped", json_null());
        report_line(report, "wrapped: only root can list them");
        return 0;
    }
    char **paths = wrap_recorded_programs();
    for (char **path = paths; *path; path++)
        check_wrapped_program(report, *path);
    return list(report, "wrapped", "wrapped", (const char *const *)paths);
}

static void check_sysctl(struct report *report, json_t *values, const char *kind)
{
    const char *name = format("fs.protected_%s", kind);
    const char *text = read_whole_file(format("/proc/sys/fs/protected_%s", kind));
    long value = text ? strtol(text, NULL, 10) : -1;
    json_object_set_new(values, name, text ? json_integer(value) : json_null());
    report_line(report, format("%s: %s", name, text ? format("%ld", value) : "unreadable"));
    if (value == 0)
        report_warning(report, format("%s is off, and it stops races that the guards miss; run: "
                                      "sysctl -w %s=1, and keep that in /etc/sysctl.d",
                                      name, name));
}

static void check_kernel(struct report *report)
{
    static const char *const kinds[] = {"symlinks", "hardlinks", "fifos", "regular"};
    json_t *values = report_field(report, "sysctls", json_object());
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        check_sysctl(report, values, kinds[i]);
    const char *gap = auditd_gap();
    if (gap)
        report_warning(report, gap);
}

/* With --all --enforcing every section counts, since its program may run at any time. */
static void check_config(struct report *report, bool is_enabled)
{
    config_check_installed(report);
    const struct setting *all = config_settings("");
    struct program_settings settings = settings_for(all, ANY_PROGRAM, (struct mode){0});
    judge_settings(report, &settings, guards_system_wide());
    judge_sections(report, all, report->all && report->enforcing && is_enabled ? ALL_GUARDS : 0);
    describe_modes(report->root, LIBRARY_RACEGUARD, &settings.modes);
    report_line(report,
                format("race guard: mode %s, level %s",
                       mode_name(LIBRARY_RACEGUARD, &settings.modes), level_name(&settings.modes)));
}

static void report_nothing_enabled(struct report *report)
{
    const char *message =
        format("nothing is guarded%s; run: hardshim enable --system",
               geteuid() == 0 ? "" : ", apart from wrapped programs, which only root can list");
    report->nothing_is_guarded = true;
    if (report->enforcing)
        report_problem(report, VERDICT_FAIL, message);
    else
        report_warning(report, message);
}

void status_of_machine(struct report *report)
{
    report_subject(report, "machine", NULL);
    report_field(report, "config_errors", json_array());
    size_t enabled = check_system_wide(report);
    enabled += check_units(report);
    enabled += check_wrapped(report);
    check_kernel(report);
    check_config(report, enabled);
    if (report->all)
        enabled += list_all(report);
    report_field(report, "guarded", json_boolean(enabled));
    if (!enabled)
        report_nothing_enabled(report);
}

void status_of_config_file(struct report *report, const char *path)
{
    report_subject(report, "config", path);
    report_field(report, "config_errors", json_array());
    judge_sections(report, config_check_file(report, path), report->enforcing ? ALL_GUARDS : 0);
}
