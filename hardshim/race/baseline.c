#include "hardshim/host/proc.h"
#include "hardshim/race/findings.h"

#include <string.h>

#define HOW "make one with: hardshim race --json COMMAND > FILE"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void *known;

/* Version 1 of a fingerprint is "RULE|FILE|PROGRAM|TEXT OR NAME". For Node, Ruby and Java, one
 * such finding stood for all the calls of a process, at a line of the interpreter. So those are
 * matched by rule and program, and then by the names that the report lists. */
struct version_1 {
    void *names;
    size_t calls;       /* how many there were, if the report had too many names to list */
    size_t calls_now;   /* in this run */
    bool is_from_sarif; /* which has only the first name, and no count */
};

static struct version_1 *version_1_of(const char *rule, const char *program)
{
    static void *groups;
    return table_at(&groups, format("%s|%s", rule, program), sizeof(struct version_1));
}

static bool *member(void **set, const char *key)
{
    return table_at(set, key, sizeof(bool));
}

static void load_version_1(const char *fingerprint, const json_t *item)
{
    char *rest = format("%s", fingerprint), *fields[4];
    for (size_t i = 0; i < 4; i++)
        if (!(fields[i] = strsep(&rest, "|")))
            return;
    struct version_1 *group = version_1_of(fields[0], fields[2]);
    const json_t *paths = json_object_get(item, "paths");
    const char *path;
    *member(&group->names, fields[3]) = true;
    for (size_t i = 0; (path = json_string_value(json_array_get(paths, i))); i++)
        *member(&group->names, pattern_of(path, false)) = true;
    group->is_from_sarif |= !paths;
    if (json_array_size(paths) == NAMES_SHOWN)
        group->calls += (size_t)json_integer_value(json_object_get(item, "count"));
}

static struct version_1 *group_of(const struct finding *finding)
{
    bool has_program = finding->rule != RULE_ADOPTED_FOLDER;
    return version_1_of(rule_texts[finding->rule].id,
                        has_program ? pattern_of(finding->call->executable, false) : "");
}

static bool is_in_version_1(const struct finding *finding)
{
    struct version_1 *group = group_of(finding);
    if (*member(&group->names, finding_pattern(finding, false)) ||
        *member(&group->names, pattern_of(finding->call->name->text, false)) ||
        group->calls_now <= group->calls)
        return true;
    if (group->is_from_sarif)
        say("note: %s may not be new, for this older SARIF baseline names only the first file "
            "of each process; review it, then make the baseline again",
            quoted(finding->call->name->text));
    return false;
}

void baseline_load(const char *path)
{
    json_error_t error;
    const char *text = read_whole_file(path);
    if (!text)
        die("cannot read the baseline %s: %m; " HOW, quoted(path));
    text += strspn(text, BYTE_ORDER_MARK);
    json_t *report = json_loads(text, 0, &error), *list = NULL, *item;
    if (!report)
        die("the baseline %s is not JSON: line %d: %s; " HOW, quoted(path), error.line,
            quoted(error.text));
    if (json_unpack(report, "{so}", "findings", &list) != 0)
        json_unpack(report, "{s[{so}]}", "runs", "results", &list);
    if (!json_is_array(list))
        die("the baseline %s lists no findings; " HOW, quoted(path));
    for (size_t i = 0; (item = json_array_get(list, i)); i++) {
        const char *fingerprint;
        if (json_unpack(item, "{ss}", "fingerprint", &fingerprint) != 0 &&
            json_unpack(item, "{s{ss}}", "partialFingerprints", SARIF_FINGERPRINT, &fingerprint))
            die("finding %zu of the baseline %s has no fingerprint; " HOW, i + 1, quoted(path));
        *member(&known, fingerprint) = true;
        if (!matches("2|*", fingerprint))
            load_version_1(fingerprint, item);
    }
    json_decref(report);
}

void baseline_apply(void)
{
    for (const struct finding *finding = findings; finding; finding = finding->next)
        group_of(finding)->calls_now += finding->repeats;
    for (struct finding *finding = findings; finding; finding = finding->next) {
        json_t *text = json_text(finding->fingerprint);
        finding->is_known = *member(&known, json_string_value(text)) ||
                            (has_fingerprint_2(finding->site.language) && is_in_version_1(finding));
        finding->is_certain |= finding->is_known && finding->outcome == LISTED;
        json_decref(text);
    }
}
