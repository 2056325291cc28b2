#include "hardshim/status/report.h"

#include "hardshim/host/libraries.h"

#include <stdio.h>

#define FORMAT_VERSION 1

void report_subject(struct report *report, const char *kind, const char *name)
{
    report->root = allocated(json_pack("{si ss so s[] s[]}", "version", FORMAT_VERSION, "kind",
                                       kind, "subject", json_text(name), "problems", "warnings"));
    report->lines = allocated(json_array());
    report->said = allocated(json_object());
}

void report_line(const struct report *report, const char *line)
{
    json_array_append_new(report->lines, json_text(line));
}

json_t *report_field(struct report *report, const char *key, json_t *value)
{
    json_object_set_new(report->root, key, allocated(value));
    return value;
}

static void add_once(struct report *report, const char *list, const char *message)
{
    if (json_object_get(report->said, message))
        return;
    json_object_set_new_nocheck(report->said, message, json_true());
    json_array_append_new(json_object_get(report->root, list), json_text(message));
}

void report_warning(struct report *report, const char *message)
{
    add_once(report, "warnings", message);
}

void report_problem(struct report *report, enum verdict verdict, const char *message)
{
    if (verdict > report->verdict)
        report->verdict = verdict;
    add_once(report, "problems", message);
}

unsigned report_guards_to_judge(const struct report *report, unsigned guards)
{
    return report->required ? guards & report->required : guards;
}

static void print_each(const char *prefix, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        printf("%s%s\n", prefix, json_string_value(json_array_get(lines, i)));
}

int report_finish(struct report *report)
{
    static const struct {
        const char *word, *text;
        int status;
    } verdicts[] = {[VERDICT_PASS] = {"pass", "pass", 0},
                    [VERDICT_FAIL] = {"fail", "fail", 1},
                    [VERDICT_UNKNOWN] = {"unknown", "cannot tell", 2}};
    report_field(report, "result", json_string(verdicts[report->verdict].word));
    if (report->as_json) {
        json_print(json_incref(report->root));
    } else {
        bool is_empty_pass = report->nothing_is_guarded && report->verdict == VERDICT_PASS;
        print_each("", report->lines);
        print_each("warning: ", json_object_get(report->root, "warnings"));
        print_each("problem: ", json_object_get(report->root, "problems"));
        printf("result: %s\n",
               is_empty_pass ? "nothing is guarded" : verdicts[report->verdict].text);
    }
    json_decref(report->root);
    json_decref(report->lines);
    json_decref(report->said);
    return verdicts[report->verdict].status;
}

const char *guard_names(unsigned guards)
{
    const char *names = "";
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            names = format("%s,%s", names, library_short_name(guard));
    return *names ? names + 1 : "none";
}

const char *missing_guards(unsigned wanted, unsigned present)
{
    if (wanted & ~present)
        return format("lacks %s", guard_names(wanted & ~present));
    return present ? NULL : "has no guard";
}
