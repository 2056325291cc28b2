/* What the runs showed, for a person or as JSON. */
#include "hardshim/race/runs.h"

#include <ctype.h>
#include <stdio.h>

#define FRAMES_SHOWN 6

static const char *const language_names[LANGUAGES] = {"c",    "shell", "python", "perl",
                                                      "ruby", "node",  "java",   "other"};

static const struct {
    const char *word, *meaning;
} outcomes[OUTCOMES] = {
    [LISTED] = {"listed", "would be tested with a planted link by --prove"},
    [WRITTEN] = {"written", "was written through the planted link"},
    [READ] = {"read", "was read or moved as if the planted link were the command's own file"},
    [SAFE] = {"safe", "was not written through"},
    [NOT_REACHED] = {"not-reached", "was not free again; to replay it, give --reset a command that "
                                    "removes what a run leaves"},
    [NOT_PLANTED] = {"not-planted", "could not take a link"},
    [TIMED_OUT] = {"timed-out", "was not settled in time; raise --timeout"},
    [OVER_LIMIT] = {"over-limit", "was not tried; raise --max-runs"},
};

/* A candidate is a finding, or an undecided call, that a replay can test. */
static struct {
    size_t candidates, undecided, untested, written, exposed, known;
} count;

static bool is_undecided(const struct finding *finding)
{
    return finding->outcome == LISTED && !finding->is_certain && !finding_is_superseded(finding);
}

static void count_findings(void)
{
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        enum outcome outcome = finding->outcome;
        bool is_open = !finding->is_certain || (race.guard && outcome != NOT_REACHED);
        count.candidates += outcome != NO_REPLAY;
        count.undecided += is_undecided(finding);
        count.untested += is_open && outcome > SAFE;
        count.written += outcome == WRITTEN;
        if (finding_is_shown(finding) && outcome != WRITTEN && finding->rule != RULE_HARD_LINK)
            ++*(finding->is_known ? &count.known : &count.exposed);
    }
}

static const char *join(const char *first, const char *second)
{
    return first ? format("%s. %s", first, second) : second;
}

/* Why finding no race would prove nothing, or NULL. */
static const char *why_incomplete(struct run_result first_run)
{
    const char *why = NULL;
    if (first_run.timed_out)
        why = "the first run timed out; raise --timeout";
    if (first_run.status)
        why = format("the first run failed with status %d; make the command succeed",
                     first_run.status);
    if (first_run.left_children)
        why = join(why, "processes outlived the command, and were not watched to their end; "
                        "have it wait for them");
    if (unwatched_programs())
        why = join(why, unwatched_programs());
    if (count.undecided && !race.dry_run)
        why = join(why, format("one run cannot decide %zu of the calls; add --prove, which runs "
                               "the command again, so give it scratch data",
                               count.undecided));
    if (count.untested)
        why = join(
            why, format("%zu of %zu candidates were not tested", count.untested, count.candidates));
    return why;
}

static json_t *candidate_as_json(const struct finding *finding)
{
    const struct file_call *check =
        finding->call->last_miss ? finding->call->last_miss : finding->call;
    return json_pack("{so so ss sb so so so}", "path", json_text(finding->call->name->text),
                     "planted", json_text(finding->planted), "outcome",
                     outcomes[finding->outcome].word, "exposed", finding->weakness.who != NULL,
                     "function", json_text(check->function), "executable",
                     json_text(check->executable), "backtrace", source_frames(check));
}

static json_t *finding_as_json(const struct finding *finding)
{
    const struct site *site = &finding->site;
    json_t *paths = allocated(json_array());
    for (size_t i = 0; i < NAMES_SHOWN && finding->names[i]; i++)
        json_array_append_new(paths, json_text(finding->names[i]->text));
    return json_pack(
        "{ss ss sb so so si so so so so so ss so ss so so sb}", "status", describe_status(finding),
        "rule", rule_texts[finding->rule].id, "exposed", finding->weakness.who != NULL, "path",
        json_text(finding->call->name->text), "paths", paths, "count", (int)finding->repeats, "who",
        json_text(finding->weakness.who), "calls", json_text(describe_calls(finding)), "executable",
        json_text(finding->call->executable), "file", json_text(site->file), "line",
        site->line ? json_integer(site->line) : json_null(), "language",
        language_names[site->language], "backtrace", source_frames(finding->call), "fix",
        describe_fix(finding), "replay", json_text(outcomes[finding->outcome].word), "fingerprint",
        json_text(finding->fingerprint), "known", finding->is_known);
}

static void print_json(const char *result, const char *incomplete, bool left_children)
{
    json_t *candidates = json_array(), *shown = json_array(), *notes = json_array();
    for (const struct finding *finding = findings; finding; finding = finding->next)
        if (finding->outcome != NO_REPLAY)
            json_array_append_new(candidates, candidate_as_json(finding));
    for (const struct finding *finding = NULL; (finding = finding_next_shown(finding));)
        json_array_append_new(finding->rule == RULE_HARD_LINK ? notes : shown,
                              finding_as_json(finding));
    json_print(json_pack("{si ss so sb si sb so so so}", "version", 1, "result", result,
                         "incomplete", json_text(incomplete), "guard", race.guard, "runs",
                         (int)run_count, "left_children", left_children, "candidates", candidates,
                         "findings", shown, "notes", notes));
}

/* A line of source stays as it is, unless it could act on a terminal. */
static const char *printable(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isprint((unsigned char)*at) && *at != '\t')
            return quoted(text);
    return text;
}

static void print_site(const struct finding *finding)
{
    const struct site *site = &finding->site;
    const struct file_call *check = finding->call->last_miss;
    const char *text = source_line(finding), *program = quoted(finding->call->executable);
    if (site->file && site->line)
        printf("  at %s:%d, in %s\n", quoted(site->file), site->line, program);
    else if (site->file)
        printf("  at %s, in %s\n", quoted(site->file), program);
    else
        printf("  in %s\n", program);
    if (text)
        printf("    %s\n", printable(text));
    if (check)
        printf("  after %s in %s\n", quoted(check->function), quoted(check->executable));
    json_t *frames = source_frames(finding->call), *frame;
    for (size_t i = 0; site->language == LANGUAGE_C && i < FRAMES_SHOWN; i++)
        if ((frame = json_array_get(frames, i)))
            printf("    %s\n", quoted(json_string_value(frame)));
    json_decref(frames);
}

static void print_finding(const struct finding *finding)
{
    const struct rule_text *rule = &rule_texts[finding->rule];
    bool is_written = finding->outcome == WRITTEN;
    printf("%s: %s %s\n", describe_status(finding),
           quoted(is_written ? finding->planted : finding->call->name->text),
           is_written ? outcomes[WRITTEN].meaning : "is open to interference");
    printf("  %s [%s]\n", rule->title, rule->id);
    print_site(finding);
    printf("  calls: %s\n", describe_calls(finding));
    if (finding->repeats > 1)
        printf("  repeats: %zu times%s", finding->repeats, finding->names[1] ? ", also at" : "");
    for (size_t i = 1; i < NAMES_SHOWN && finding->names[i]; i++)
        printf(" %s", quoted(finding->names[i]->text));
    if (finding->repeats > 1)
        putchar('\n');
    printf("  who: %s\n  fix: %s\n", describe_threat(finding), describe_fix(finding));
    if (finding->outcome != NO_REPLAY && !is_written)
        printf("  %s: it %s\n", outcomes[finding->outcome].word,
               outcomes[finding->outcome].meaning);
    putchar('\n');
}

static void print_text(const char *result)
{
    for (const struct finding *finding = NULL; (finding = finding_next_shown(finding));)
        if (!finding->is_known)
            print_finding(finding);
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        if (is_undecided(finding) && !race.dry_run) {
            printf("undecided: %s is safe only if the command leaves alone what it finds there\n",
                   quoted(finding->call->name->text));
            print_site(finding);
        } else if (finding->outcome != NO_REPLAY && !finding_is_shown(finding)) {
            printf("%s: %s %s\n", outcomes[finding->outcome].word,
                   quoted(finding->call->name->text), outcomes[finding->outcome].meaning);
        }
    }
    printf("%s: candidates %zu, written through %zu, runs %u", result, count.candidates,
           count.written, run_count);
    if (count.exposed)
        printf(", only exposed %zu", count.exposed);
    if (race.has_baseline)
        printf(", in the baseline %zu", count.known);
    putchar('\n');
}

int report_print(struct run_result first_run)
{
    count_findings();
    const char *incomplete = why_incomplete(first_run);
    const char *result = race.dry_run ? "listed" : "no-race";
    bool has_failed = count.written || (count.exposed && !race.guard);
    if (has_failed)
        result = count.written ? "race" : "exposed";
    else if (incomplete)
        result = "incomplete";
    if (race.sarif)
        sarif_print(incomplete);
    else if (race.json)
        print_json(result, incomplete, first_run.left_children);
    else
        print_text(result);
    if (incomplete)
        say("the test is incomplete: %s", incomplete);
    if (race.guard && count.exposed)
        say("note: of the exposed names, the guard was shown to hold only at those that are safe");
    if (has_failed)
        return 1;
    return incomplete ? failure_status : 0;
}
