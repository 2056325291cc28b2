/* The report as SARIF 2.1.0. */
#include "common/sys/text.h"
#include "hardshim/race/runs.h"
#include "hardshim/util/path.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static json_t *text_of(const char *text)
{
    return json_pack("{so}", "text", json_text(text));
}

static const char *uri_of(const char *path)
{
    char *uri = keep(malloc(3 * strlen(path) + sizeof "file://"));
    char *end = stpcpy(uri, path[0] == '/' ? "file://" : "");
    for (; *path; path++) {
        bool is_plain = isalnum((unsigned char)*path) || strchr("/-._~", *path);
        end += sprintf(end, is_plain ? "%c" : "%%%02X", (unsigned char)*path);
    }
    return uri;
}

/* The top of the repository that holds the working directory, or else that directory. */
static const char *source_root(void)
{
    const char *here = path_from(NULL, ".");
    for (const struct name *name = name_of(here); name; name = name->parent)
        if (access(format("%s/.git", name->text), F_OK) == 0)
            return name->text;
    return here;
}

/* GitHub wants a line for every result, so where none is known it is the first. */
static json_t *location_of(const struct finding *finding)
{
    const struct site *site = &finding->site;
    bool is_file = site->file && access(site->file, F_OK) == 0; /* not "-e" or "<string>" */
    const char *root = source_root(),
               *path = path_from(NULL, is_file ? site->file : finding->call->executable);
    if (root[1] && path_is_under(path, root) && path[strlen(root)])
        path += strlen(root) + 1;
    return json_pack("{s{s{ss} s{si}}}", "physicalLocation", "artifactLocation", "uri",
                     uri_of(path), "region", "startLine", is_file && site->line ? site->line : 1);
}

/* The only fingerprint that GitHub reads. */
static const char *line_hash(const struct finding *finding)
{
    return format("%016" PRIx64 ":1",
                  hash_bytes(0, finding->fingerprint, strlen(finding->fingerprint)));
}

static json_t *result_of(const struct finding *finding)
{
    static const char *const levels[] = {[RANK_WRITTEN] = "error",
                                         [RANK_EXPOSED] = "warning",
                                         [RANK_PRIVATE] = "note",
                                         [RANK_NOTE] = "note"};
    const struct rule_text *rule = &rule_texts[finding->rule];
    const char *message =
        format("%s: %s: %s. Calls: %s. Who: %s. Fix: %s", describe_status(finding),
               quoted(finding->call->name->text), rule->title, describe_calls(finding),
               describe_threat(finding), describe_fix(finding));
    json_t *result = json_pack(
        "{ss si ss so s[o] s{so ss}}", "ruleId", rule->id, "ruleIndex", (int)finding->rule, "level",
        levels[finding_rank(finding)], "message", text_of(message), "locations",
        location_of(finding), "partialFingerprints", SARIF_FINGERPRINT,
        json_text(finding->fingerprint), "primaryLocationLineHash", line_hash(finding));
    if (race.has_baseline)
        json_object_set_new(result, "baselineState",
                            json_string(finding->is_known ? "unchanged" : "new"));
    return result;
}

void sarif_print(const char *incomplete)
{
    json_t *rules = allocated(json_array()), *results = allocated(json_array());
    json_t *invocation = json_pack("{sb}", "executionSuccessful", !incomplete);
    for (enum rule rule = 0; rule < RULES; rule++)
        json_array_append_new(rules,
                              json_pack("{ss so}", "id", rule_texts[rule].id, "shortDescription",
                                        text_of(rule_texts[rule].title)));
    for (const struct finding *finding = NULL; (finding = finding_next_shown(finding));)
        json_array_append_new(results, result_of(finding));
    if (incomplete)
        json_object_set_new(
            invocation, "toolExecutionNotifications",
            json_pack("[{ss so}]", "level", "error", "message", text_of(incomplete)));
    json_print(json_pack("{ss ss s[{s{s{ss ss so}} s[o] so}]}", "$schema",
                         "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                         "sarif-schema-2.1.0.json",
                         "version", "2.1.0", "runs", "tool", "driver", "name", "hardshim",
                         "version", HARDSHIM_VERSION, "rules", rules, "invocations", invocation,
                         "results", results));
}
