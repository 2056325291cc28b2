/* Collects text lines, JSON fields and findings, and at the end prints one of the two forms. */
#include "hardshim/status/status.h"

#include <stdio.h>
#include <string.h>

#define FORMAT_VERSION 1

struct status_options status_options;

static json_t *root, *lines;
static json_t *reported; /* the set of warnings and problems so far */
static enum severity worst;

void report_begin(const char *kind, const char *subject)
{
    root = allocated(json_pack("{si ss so s[] s[]}", "version", FORMAT_VERSION, "kind", kind,
                               "subject", json_text(subject), "problems", "warnings"));
    lines = allocated(json_array());
    reported = allocated(json_object());
    if (strcmp(kind, "machine") == 0 || strcmp(kind, "config") == 0)
        report_field("config_errors", json_array());
}

void report_line(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    json_array_append_new(lines, json_text(format_list(pattern, arguments)));
    va_end(arguments);
}

json_t *report_field(const char *key, json_t *value)
{
    json_object_set_new(root, key, allocated(value));
    return value;
}

bool report_finding(enum severity severity, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const char *message = format_list(pattern, arguments);
    va_end(arguments);
    if (severity > worst)
        worst = severity;
    if (json_object_get(reported, message))
        return false;
    json_object_set_new_nocheck(reported, message, json_true());
    json_array_append_new(json_object_get(root, severity == WARNING ? "warnings" : "problems"),
                          json_text(message));
    return true;
}

void report_config_error(const char *path, unsigned line, const char *cause, const char *command)
{
    if (!command)
        command = format("vi +%u %s", line ? line : 1, shell_word(path));
    if (report_finding(FAILURE, "%s%s: %s; run: %s", quoted(path), line ? format(":%u", line) : "",
                       cause, command))
        json_array_append_new(json_object_get(root, "config_errors"),
                              json_pack("{so so so}", "file", json_text(path), "line",
                                        line ? json_integer(line) : json_null(), "cause",
                                        json_text(cause)));
}

static void print_each(const char *prefix, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        printf("%s%s\n", prefix, json_string_value(json_array_get(texts, i)));
}

int report_end(void)
{
    static const struct {
        const char *word, *text;
        int status;
    } results[] = {[WARNING] = {"pass", "pass", 0},
                   [FAILURE] = {"fail", "fail", 1},
                   [UNKNOWN] = {"unknown", "cannot tell", 2}};
    report_field("result", json_string(results[worst].word));
    if (status_options.json) {
        json_print(root);
    } else {
        bool is_empty_pass = worst == WARNING && json_is_false(json_object_get(root, "guarded"));
        print_each("", lines);
        print_each("warning: ", json_object_get(root, "warnings"));
        print_each("problem: ", json_object_get(root, "problems"));
        printf("result: %s\n", is_empty_pass ? "nothing is guarded" : results[worst].text);
    }
    return results[worst].status;
}
