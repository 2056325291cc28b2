#include "hardshim/race/baseline.h"

#include "hardshim/race/finding.h"
#include "hardshim/race/sarif.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <stdio.h>
#include <string.h>

#define HOW "make one with: hardshim race --json COMMAND > FILE"

static struct table known;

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

/* A report that has only candidates is from a release without fingerprints. */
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
    }
    json_decref(report);
}

void baseline_apply(void)
{
    for (struct finding *finding = findings; finding; finding = finding->next) {
        json_t *text = json_text(finding->fingerprint);
        finding->is_known = table_get(&known, json_string_value(text));
        finding->is_certain |= finding->is_known && finding->outcome == LISTED;
        json_decref(text);
    }
}
