/* What is enabled on this machine. */
#include "hardshim/host/auditd.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/status/files.h"
#include "hardshim/status/modes.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD_FILE "/etc/ld.so.preload"
#define UNIT_DIRECTORY "/etc/systemd/system/"
#define DROP_IN ".d/hardshim.conf"

static void add_item(struct report *report, json_t *list, const char *label, const char *item)
{
    json_array_append_new(list, json_text(item));
    report_line(report, format("%s: %s", label, quoted(item)));
}

static void end_list(const struct report *report, const json_t *list, const char *label)
{
    if (!json_array_size(list))
        report_line(report, format("%s: none", label));
}

static void check_entry(struct report *report, json_t *list, const char *entry)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (strcmp(basename(entry), library_file_name(guard)) != 0)
            continue;
        add_item(report, list, "system-wide", entry);
        struct modes modes = modes_configured(NULL);
        modes_judge(report, "the machine", guard, &modes);
        if (!(guards_system_wide() & 1U << guard))
            report_problem(report, VERDICT_FAIL,
                           format(PRELOAD_FILE " names %s, which does not load; use 'hardshim "
                                               "disable --system', then enable it again",
                                  quoted(entry)));
    }
}

static void list_system_wide(struct report *report)
{
    json_t *list = report_field(report, "system", json_array());
    char *text = read_text(PRELOAD_FILE);
    if (!text && errno != ENOENT)
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read " PRELOAD_FILE ": %s; try as root", strerror(errno)));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        for (const char *entry; (entry = strsep(&line, " \t:"));)
            check_entry(report, list, entry);
    }
    free(text);
    end_list(report, list, "system-wide");
}

static void list_units(struct report *report)
{
    json_t *list = report_field(report, "units", json_array());
    for (char **path = paths_matching(UNIT_DIRECTORY "*" DROP_IN); *path; path++) {
        (*path)[strlen(*path) - strlen(DROP_IN)] = '\0';
        add_item(report, list, "unit", *path + strlen(UNIT_DIRECTORY));
    }
    end_list(report, list, "unit");
}

static void check_wrapped(struct report *report, const char *path)
{
    struct program program;
    const char *loaded[GUARD_COUNT] = {0}, *fault = "is no longer wrapped";
    bool readable = program_resolve(path, &program);
    if (!readable && errno != ENOENT) {
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read %s: %s", quoted(path), strerror(errno)));
        return;
    }
    if (readable && !program_obstacle(&program))
        guards_loaded_by(&program, loaded);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (program.needed[guard] && !loaded[guard]) {
            fault = "is wrapped with a library that is gone";
            break;
        }
        if (program.needed[guard])
            fault = NULL;
    }
    if (fault)
        report_problem(
            report, VERDICT_FAIL,
            format("%s %s; use 'hardshim wrap' or 'hardshim unwrap'", quoted(path), fault));
}

static void list_wrapped(struct report *report)
{
    if (geteuid() != 0) {
        report_field(report, "wrapped", json_null());
        report_line(report, "wrapped: only root can list them");
        return;
    }
    json_t *list = report_field(report, "wrapped", json_array());
    for (char **path = wrap_recorded_programs(); *path; path++) {
        add_item(report, list, "wrapped", *path);
        check_wrapped(report, *path);
    }
    end_list(report, list, "wrapped");
}

static void list_sysctls(struct report *report)
{
    static const char *const names[] = {"symlinks", "hardlinks", "fifos", "regular"};
    json_t *values = report_field(report, "sysctls", json_object());
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *name = format("fs.protected_%s", names[i]);
        char *text = read_text(format("/proc/sys/fs/protected_%s", names[i]));
        if (!text) {
            json_object_set_new(values, name, json_null());
            report_line(report, format("%s: unreadable", name));
            continue;
        }
        long value = strtol(text, NULL, 10);
        json_object_set_new(values, name, json_integer(value));
        report_line(report, format("%s: %ld", name, value));
        if (value == 0)
            report_warning(report, format("%s is off, and it stops races that the guards "
                                          "miss; turn it on with sysctl",
                                          name));
        free(text);
    }
}

static void show_modes(struct report *report)
{
    struct modes modes = modes_configured(NULL);
    modes_describe(report->root, LIBRARY_RACEGUARD, &modes);
    report_line(report, format("race guard: mode %s, level %s",
                               mode_name(LIBRARY_RACEGUARD, &modes), level_name(&modes)));
}

void status_of_machine(struct report *report)
{
    report_subject(report, "machine", NULL);
    list_system_wide(report);
    list_units(report);
    list_wrapped(report);
    list_sysctls(report);
    show_modes(report);
    const char *gap = auditd_gap();
    if (gap)
        report_warning(report, gap);
    status_of_config(report);
}
