#include "hardshim/status/report.h"

#include "hardshim/host/libraries.h"

#include <stdio.h>

#define FORMAT_VERSION 1

void report_subject(struct report *report, const char *kind, const char *name)
{
    report->root = allocated(json_pack("{si ss so}", "version", FORMAT_VERSION, "kind", kind,
                                       "subject", json_text(name)));
    report->problems = report_field(report, "problems", json_array());
    report_field(report, "warnings", json_array());
}

void report_line(const struct report *report, const char *line)
{
    if (!report->as_json)
        puts(line);
}

json_t *report_field(struct report *report, const char *key, json_t *value)
{
    json_object_set_new(report->root, key, allocated(value));
    return value;
}

void report_warning(struct report *report, const char *message)
{
    json_array_append_new(json_object_get(report->root, "warnings"), json_text(message));
    report_line(report, format("warning: %s", message));
}

void report_problem(struct report *report, enum verdict verdict, const char *message)
{
    if (verdict > report->verdict)
        report->verdict = verdict;
    json_array_append_new(report->problems, json_text(message));
}

const char *guard_names(unsigned guards)
{
    const char *names = "";
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            names = format("%s,%s", names, library_short_name(guard));
    return *names ? names + 1 : "none";
}

const char *report_shortfall(const struct report *report, unsigned guards)
{
    if (report->required & ~guards)
        return format("lacks %s", guard_names(report->required & ~guards));
    return guards ? NULL : "has no guard";
}

int report_finish(struct report *report)
{
    static const struct {
        const char *word, *line;
        int status;
    } verdicts[] = {[VERDICT_PASS] = {"pass", "result: pass", 0},
                    [VERDICT_FAIL] = {"fail", "result: fail", 1},
                    [VERDICT_UNKNOWN] = {"unknown", "result: cannot tell", 2}};
    for (size_t i = 0; i < json_array_size(report->problems); i++)
        report_line(report,
                    format("problem: %s", json_string_value(json_array_get(report->problems, i))));
    report_line(report, verdicts[report->verdict].line);
    report_field(report, "result", json_string(verdicts[report->verdict].word));
    if (report->as_json)
        json_print(report->root);
    else
        json_decref(report->root);
    return verdicts[report->verdict].status;
}
