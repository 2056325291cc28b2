#include "hardshim/race/baseline.h"

#include "hardshim/race/finding.h"
#include "hardshim/race/name.h"
#include "hardshim/race/sarif.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <stdio.h>
#include <string.h>

#define HOW "make one with: hardshim race --json COMMAND > FILE"

static struct table known;

/* Version 1 of a fingerprint is "RULE|FILE|PROGRAM|TEXT OR NAME". For Node, Ruby and Java, one
 * such finding stood for all the calls of a process, at a line of the interpreter. So those are
 * matched by the names that the report lists, under the key "RULE|PROGRAM|NAME". Where it had too
 * many to list, "RULE|PROGRAM" gives how many calls there were. */
static struct table names_of_version_1, counts_of_version_1;

/* The keys "RULE|PROGRAM" that came from SARIF, which has only the first name and no count. */
static struct table keys_without_names;

static void add_count(struct table *table, const char *key, size_t count)
{
    table_set(table, key, (void *)((uintptr_t)table_get(table, key) + count));
}

static void load_version_1(const char *fingerprint, const json_t *item)
{
    char *rest = format("%s", fingerprint), *fields[4];
    for (size_t i = 0; i < 4; i++)
        if (!(fields[i] = strsep(&rest, "|")))
            return;
    const char *key = format("%s|%s", fields[0], fields[2]), *path;
    const json_t *paths = json_object_get(item, "paths");
    table_set(&names_of_version_1, format("%s|%s", key, fields[3]), "");
    for (size_t i = 0; (path = json_string_value(json_array_get(paths, i))); i++)
        table_set(&names_of_version_1, format("%s|%s", key, pattern_of(path)), "");
    if (!paths)
        table_set(&keys_without_names, key, "");
    if (json_array_size(paths) == NAMES_SHOWN)
        add_count(&counts_of_version_1, key,
                  (size_t)json_integer_value(json_object_get(item, "count")));
}

static const char *key_of_version_1(const struct finding *finding)
{
    bool has_program = finding->rule != RULE_ADOPTED_FOLDER;
    return format("%s|%s", rule_ids[finding->rule],
                  has_program ? pattern_of(finding->call->executable) : "");
}

static bool is_in_version_1(const struct finding *finding, const struct table *counts)
{
    const char *key = key_of_version_1(finding);
    return table_get(&names_of_version_1,
                     format("%s|%s", key, finding_name_pattern(finding, false))) ||
           table_get(&names_of_version_1, format("%s|%s", key, pattern_of(finding->call->name))) ||
           (uintptr_t)table_get(counts, key) <= (uintptr_t)table_get(&counts_of_version_1, key);
}

static json_t *parse(const char *path)
{
    char start[3];
    json_error_t error;
    FILE *file = fopen(path, "re");
    if (!file)
        die("cannot read the baseline %s: %m; " HOW, quoted(path));
    int first = getc(file);
    if (first != 0xef || fread(start, 1, 2, file) != 2) /* a byte order mark */
        ungetc(first, file);
    json_t *report = json_loadf(file, 0, &error);
    fclose(file);
    if (!report)
        die("the baseline %s is not JSON: line %d: %s; " HOW, quoted(path), error.line,
            quoted(error.text));
    return report;
}

void baseline_load(const char *path)
{
    json_t *report = parse(path), *list = NULL, *item;
    if (json_unpack(report, "{so}", "findings", &list) != 0)
        json_unpack(report, "{s[{so}]}", "runs", "results", &list);
    if (!json_is_array(list))
        die("the baseline %s lists no findings; " HOW, quoted(path));
    for (size_t i = 0; (item = json_array_get(list, i)); i++) {
        const char *fingerprint;
        if (json_unpack(item, "{ss}", "fingerprint", &fingerprint) != 0 &&
            json_unpack(item, "{s{ss}}", "partialFingerprints", SARIF_FINGERPRINT, &fingerprint))
            die("finding %zu of the baseline %s has no fingerprint; " HOW, i + 1, quoted(path));
        table_set(&known, fingerprint, "");
        if (strncmp(fingerprint, FINGERPRINT_2, strlen(FINGERPRINT_2)) != 0)
            load_version_1(fingerprint, item);
    }
    json_decref(report);
}

void baseline_apply(void)
{
    static struct table counts;
    for (const struct finding *finding = findings; finding; finding = finding->next)
        add_count(&counts, key_of_version_1(finding), finding->repeats);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        json_t *text = json_text(finding->fingerprint);
        finding->is_known =
            table_get(&known, json_string_value(text)) ||
            (has_fingerprint_2(finding->site.language) && is_in_version_1(finding, &counts));
        finding->is_certain |= finding->is_known && finding->outcome == LISTED;
        json_decref(text);
        if (!finding->is_known && has_fingerprint_2(finding->site.language) &&
            table_get(&keys_without_names, key_of_version_1(finding)))
            say("note: %s may not be new, for this older SARIF baseline names only the first file "
                "of each process; review it, then make the baseline again",
                quoted(finding->call->name));
    }
}
