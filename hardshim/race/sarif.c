#include "hardshim/race/sarif.h"

#include "hardshim/race/advice.h"
#include "hardshim/race/describe.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <ctype.h>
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

static json_t *location_of(const struct finding *finding)
{
    const struct site *site = &finding->site;
    bool is_file = site->file && access(site->file, F_OK) == 0; /* not "-e" or "<string>" */
    json_t *location = json_pack("{s{ss}}", "artifactLocation", "uri",
                                 uri_of(is_file ? site->file : finding->call->executable));
    if (is_file && site->line > 0)
        json_object_set_new(location, "region", json_pack("{si}", "startLine", site->line));
    return json_pack("{so}", "physicalLocation", location);
}

static json_t *result_of(const struct finding *finding, bool has_baseline)
{
    static const char *const levels[] = {
        [RANK_WRITTEN] = "error", [RANK_EXPOSED] = "warning", [RANK_PRIVATE] = "note"};
    const struct advice *kind = &advice[finding->kind];
    const char *message =
        format("%s: %s: %s. Calls: %s. Who: %s. Fix: %s", describe_status(finding),
               quoted(finding->call->name), kind->title, describe_calls(finding),
               advice_threat(finding), kind->idioms[finding->site.language]);
    json_t *result =
        json_pack("{ss si ss so s[o] s{so}}", "ruleId", kind_ids[finding->kind], "ruleIndex",
                  (int)finding->kind, "level", levels[describe_rank(finding)], "message",
                  text_of(message), "locations", location_of(finding), "partialFingerprints",
                  SARIF_FINGERPRINT, json_text(finding->fingerprint));
    if (has_baseline)
        json_object_set_new(result, "baselineState",
                            json_string(finding->is_known ? "unchanged" : "new"));
    return result;
}

void sarif_print(bool has_baseline, const char *incomplete)
{
    json_t *rules = allocated(json_array()), *results = allocated(json_array());
    json_t *invocation = json_pack("{sb}", "executionSuccessful", !incomplete);
    for (enum kind kind = 0; kind < KINDS; kind++)
        json_array_append_new(rules, json_pack("{ss so}", "id", kind_ids[kind], "shortDescription",
                                               text_of(advice[kind].title)));
    for (const struct finding *finding = NULL; (finding = describe_next(finding));)
        json_array_append_new(results, result_of(finding, has_baseline));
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
