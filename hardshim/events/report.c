/* Prints the summary, for a person or as JSON. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"
#include "hardshim/util/suggest_risk.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

static const struct {
    const char *name, *heading;
} senders[SENDER_COUNT] = {
    [SENDER_ROOT] = {"root", "Logged by root"},
    [SENDER_USER] = {"user", "Logged by other users, who could have made it up"},
    [SENDER_UNKNOWN] = {"unknown", "Sender not certain, so any user could have written it"},
    [SENDER_CONTRADICTED] =
        {"contradicted", "Logged by other users under a wrong uid: forged, or from a container"},
};

/* What the program was doing to `file` when the rule objected. */
static const char *activity(const char *rule, const char *file)
{
    static const char *const words[][3] = {
        {"appeared", "opening", ", which appeared after the program had found it missing"},
        {"foreign-link", "changing", " through a link that leads where its owner could not write"},
        {"swap", "opening", ", which was swapped after the program had checked it"},
        {"foreign-read", "reading", " through a link whose owner may not read it"},
        {"squatter", "using", ", a name that another account took first"},
        {"squatter-read", "reading", ", a name that another account took first"},
        {"own-link", "changing", " through a link that the program made itself"}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcmp(rule, words[i][0]) == 0)
            return format("%s %s%s", words[i][1], file, words[i][2]);
    return format("using %s", file);
}

/* Another machine's uid stays a number, since the name that it has here may be someone else's. */
static const char *account_of(const struct group *group)
{
    struct utsname machine;
    int64_t uid = event_line_number(group->line.uid);
    bool is_local =
        !group->host || (uname(&machine) == 0 && !strcmp(group->host, machine.nodename));
    return is_local || uid == 0 ? account_name(uid) : group->line.uid;
}

static const char *optional(const char *before, const char *value)
{
    return value ? format("%s%s", before, quoted(value)) : "";
}

/* One line of ASCII, whatever the event holds. */
static const char *sentence_of(const struct group *group)
{
    const struct event_line *line = &group->line;
    const char *program = format("%s (%s%s%s)", quoted(line->executable), quoted(account_of(group)),
                                 optional(" in ", group->unit), optional(" on ", group->host));
    if (!is_rule_violation(line))
        return format("%s: %s %s (%s)%s%s.", program, quoted(line->guard), quoted(line->event),
                      quoted(line->action), optional(" for ", line->path),
                      optional(": ", line->reason));

    const char *outcome = "was stopped from";
    if (strcmp(line->action, "audit") == 0)
        outcome = "would have been stopped from";
    else if (strcmp(line->action, "kill") == 0)
        outcome = "was killed for";
    return format("%s %s %s%s%s.", program, outcome,
                  activity(line->event, line->path ? quoted(line->path) : "a file"),
                  optional(": ", line->link), optional(" -> ", line->target));
}

void print_gaps(const char *prefix)
{
    if (summary.dropped)
        printf("%sEvents that the guards' rate limit dropped: %" PRId64 "\n", prefix,
               summary.dropped);
    if (summary.ungrouped)
        printf("%sEvents beyond the limit of %d groups: %" PRId64 "; narrow it with --since\n",
               prefix, GROUP_LIMIT, summary.ungrouped);
    if (summary.skipped)
        printf("%sLines skipped, as they are not events: %" PRId64 "\n", prefix, summary.skipped);
    for (size_t i = 0; i < json_array_size(summary.gaps); i++)
        printf("%sIncomplete: %s\n", prefix, json_string_value(json_array_get(summary.gaps, i)));
}

void print_events_text(void)
{
    for (size_t i = 0; i < summary.group_count; i++) {
        const struct group *group = &summary.groups[i];
        const struct event_line *line = &group->line;
        if (i == 0 || group->sender != group[-1].sender)
            printf("%s:\n\n", senders[group->sender].heading);
        printf("  %" PRId64 " x %s %s (%s) in %s\n    %s\n", group->count, quoted(line->guard),
               quoted(line->event), quoted(line->action), quoted(line->executable),
               sentence_of(group));
        if (group->first_time != NO_TIME)
            printf("    first   %s\n    last    %s\n", local_time_text(group->first_time),
                   local_time_text(group->last_time));
        if (line->truncated)
            puts("    A value was too long for the log, and was cut.");
        putchar('\n');
    }
    printf("Events: %" PRId64 "\n", summary.events);
    if (summary.journal_start != NO_TIME)
        printf("The journal reaches back to %s.\n", local_time_text(summary.journal_start));
    print_gaps("");
}

static json_t *json_time(int64_t seconds)
{
    return seconds == NO_TIME ? json_null() : json_integer(seconds);
}

static json_t *json_group(const struct group *group)
{
    const struct event_line *line = &group->line;
    const char *const texts[][2] = {{"guard", line->guard},   {"event", line->event},
                                    {"action", line->action}, {"executable", line->executable},
                                    {"link", line->link},     {"target", line->target},
                                    {"path", line->path},     {"reason", line->reason},
                                    {"host", group->host},    {"unit", group->unit}};
    json_t *object =
        json_pack("{ss sI so so sb ss sI so}", "sender", senders[group->sender].name, "count",
                  (json_int_t)group->count, "first", json_time(group->first_time), "last",
                  json_time(group->last_time), "truncated", line->truncated != NULL, "sentence",
                  sentence_of(group), "uid", (json_int_t)event_line_number(line->uid), "account",
                  json_text(account_of(group)));
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        json_object_set_new(object, texts[i][0], json_text(texts[i][1]));
    return object;
}

void print_events_json(void)
{
    json_t *groups = allocated(json_array());
    for (size_t i = 0; i < summary.group_count; i++)
        json_array_append_new(groups, allocated(json_group(&summary.groups[i])));
    json_print(json_pack(
        "{si sI sI sI sI sb so sO so}", "version", 1, "events", (json_int_t)summary.events,
        "dropped", (json_int_t)summary.dropped, "ungrouped", (json_int_t)summary.ungrouped,
        "skipped", (json_int_t)summary.skipped, "complete", !json_array_size(summary.gaps),
        "journal_start", json_time(summary.journal_start), "gaps", summary.gaps, "groups", groups));
}
