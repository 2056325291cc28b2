#include "hardshim/race/report.h"

#include "hardshim/cli.h"
#include "hardshim/json.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *word, *meaning;
} outcomes[OUTCOMES] = {
    [LISTED] = {"listed", "would get a run of its own"},
    [WRITTEN] = {"written", "was written through the planted link"},
    [SAFE] = {"safe", "was not written through"},
    [NOT_REACHED] = {"not-reached", "did not come up again; make the command repeatable, and have "
                                    "it remove what an earlier run left"},
    [NOT_PLANTED] = {"not-planted", "could not take a link"},
    [TIMED_OUT] = {"timed-out", "was not settled in time; raise --timeout"},
    [OVER_LIMIT] = {"over-limit", "was not tried; raise --max-runs"},
};

static size_t count_of(const struct report *report, enum outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < report->count; i++)
        count += report->candidates[i].outcome == outcome;
    return count;
}

/* Why finding no race would prove nothing, or NULL. */
static const char *doubt(const struct report *report)
{
    if (report->first_run.timed_out)
        return "the first run timed out; raise --timeout";
    if (report->first_run.status > 128 || (report->first_run.status && !report->count))
        return format("the first run failed with status %d; make the command succeed",
                      report->first_run.status);
    size_t settled = count_of(report, LISTED) + count_of(report, WRITTEN) + count_of(report, SAFE);
    if (settled < report->count)
        return format("%zu of %zu candidates were not tested", report->count - settled,
                      report->count);
    return NULL;
}

static json_t *frames_of(const struct name *name)
{
    json_t *frames = allocated(json_array());
    for (const char *at = name->backtrace; at && *at;) {
        const char *end = strstr(at, " < ");
        if (!end) {
            json_array_append_new(frames, json_text(at));
            break;
        }
        json_array_append_new(frames, json_text(format("%.*s", (int)(end - at), at)));
        at = end + strlen(" < ");
    }
    return frames;
}

static void print_json(const struct report *report, const char *result)
{
    json_t *list = allocated(json_array());
    for (size_t i = 0; i < report->count; i++) {
        const struct candidate *candidate = &report->candidates[i];
        const struct name *name = candidate->name;
        json_array_append_new(list,
                              json_pack("{so so ss sb so so so}", "path", json_text(name->path),
                                        "planted", json_text(candidate->planted), "outcome",
                                        outcomes[candidate->outcome].word, "exposed", name->exposed,
                                        "function", json_text(name->function), "executable",
                                        json_text(name->executable), "backtrace", frames_of(name)));
    }
    json_print(json_pack("{si ss so sb si sb so}", "version", 1, "result", result, "incomplete",
                         json_text(doubt(report)), "guard", report->guard, "runs",
                         (int)report->runs, "left_children", report->first_run.left_children,
                         "candidates", list));
}

static void print_candidate(const struct candidate *candidate)
{
    const struct name *name = candidate->name;
    printf("%s: %s %s\n", outcomes[candidate->outcome].word,
           quoted(candidate->planted ? candidate->planted : name->path),
           outcomes[candidate->outcome].meaning);
    if (candidate->outcome != WRITTEN)
        return;
    if (!name->exposed)
        puts("  nobody else can write this directory, so the race needs a shared one");
    if (name->function && name->executable)
        printf("  after %s in %s\n", quoted(name->function), quoted(name->executable));
    json_t *frames = frames_of(name);
    for (size_t i = 0; i < json_array_size(frames); i++)
        printf("    %s\n", quoted(json_string_value(json_array_get(frames, i))));
    json_decref(frames);
}

static const char *result_of(const struct report *report)
{
    if (count_of(report, WRITTEN))
        return "race";
    if (doubt(report))
        return "incomplete";
    return report->dry_run ? "listed" : "no-race";
}

int report_print(const struct report *report)
{
    size_t written = count_of(report, WRITTEN);
    const char *incomplete = doubt(report);
    const char *result = result_of(report);
    if (report->json) {
        print_json(report, result);
    } else {
        for (size_t i = 0; i < report->count; i++)
            print_candidate(&report->candidates[i]);
        printf("%s: candidates %zu, written through %zu, runs %u\n", result, report->count, written,
               report->runs);
    }
    if (incomplete)
        say("the test is incomplete: %s", incomplete);
    else if (!report->count)
        say("note: a name that is opened with no check at all is not seen");
    if (written)
        return 1;
    return incomplete ? failure_status : 0;
}
