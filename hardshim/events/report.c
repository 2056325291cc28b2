#include "hardshim/events/report.h"

#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *heading;
} senders[SENDER_COUNT] = {
    [SENDER_ROOT] = {"root", "Logged by root"},
    [SENDER_USER] = {"user", "Logged by other users, who could have made it up"},
    [SENDER_UNKNOWN] = {"unknown", "Sender not recorded, so any user could have written it"},
    [SENDER_CONTRADICTED] = {"contradicted",
                             "Set apart: the journal names another sender than the line does"},
};

static const char *const deeds[RULE_COUNT] = {
    [RULE_APPEARED] = "opening a file that appeared after the program had found its name missing",
    [RULE_FOREIGN_LINK] = "a change through a link that leads where its owner could not write",
    [RULE_SWAP] = "opening a file that was swapped after the program had checked it",
    [RULE_FOREIGN_READ] = "reading through a link what its owner may not read",
    [RULE_SQUATTER] = "using a name that another account took first in a shared directory",
    [RULE_OWN_LINK] = "a change through a link that the program made itself",
};

/* NULL for an event that is no rule's objection. */
static const char *sentence_of(const struct group *group)
{
    const char *action = group->fields[FIELD_ACTION];
    if (group->rule == RULE_COUNT)
        return NULL;
    if (strcmp(action, "audit") == 0)
        return format("Would have refused %s.", deeds[group->rule]);
    if (strcmp(action, "kill") == 0)
        return format("Killed the program for %s.", deeds[group->rule]);
    return format("Refused %s.", deeds[group->rule]);
}

static void print_field(const char *label, const char *value)
{
    if (value)
        printf("    %-7s %s\n", label, quoted(value));
}

static void print_group(const struct group *group)
{
    const char *const *fields = group->fields;
    const char *sentence = sentence_of(group);
    printf("  %" PRId64 " x %s %s (%s) in %s\n", group->count, quoted(fields[FIELD_GUARD]),
           quoted(fields[FIELD_EVENT]), quoted(fields[FIELD_ACTION]),
           quoted(fields[FIELD_EXECUTABLE]));
    if (sentence)
        printf("    %s\n", sentence);
    print_field("reason", fields[FIELD_REASON]);
    print_field("path", fields[FIELD_PATH]);
    print_field("link", fields[FIELD_LINK]);
    print_field("target", fields[FIELD_TARGET]);
    if (group->first != NO_TIME)
        printf("    first   %s\n    last    %s\n", stamp_text(group->first),
               stamp_text(group->last));
    if (fields[FIELD_TRUNCATED])
        puts("    A value was too long for the log, and was cut.");
    putchar('\n');
}

void summary_print_gaps(const struct summary *summary, const char *prefix)
{
    if (summary->dropped)
        printf("%sEvents that the guards' rate limit dropped: %" PRId64 "\n", prefix,
               summary->dropped);
    if (summary->ungrouped)
        printf("%sEvents beyond the limit of %d groups: %" PRId64 "; narrow it with --since\n",
               prefix, GROUP_LIMIT, summary->ungrouped);
    if (summary->foreign)
        printf("%sLines skipped, as they are not events: %" PRId64 "\n", prefix, summary->foreign);
    if (summary->incomplete)
        printf("%sSome of the input could not be read.\n", prefix);
}

void summary_print(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        const struct group *group = summary->groups[i];
        if (i == 0 || group->sender != summary->groups[i - 1]->sender)
            printf("%s:\n\n", senders[group->sender].heading);
        print_group(group);
    }
    printf("Events: %" PRId64 "\n", summary->events);
    summary_print_gaps(summary, "");
}

static json_t *json_time(int64_t seconds)
{
    return seconds == NO_TIME ? json_null() : json_integer(seconds);
}

static json_t *json_group(const struct group *group)
{
    static const char *const keys[FIELD_TRUNCATED] = {
        [FIELD_GUARD] = "guard",   [FIELD_EVENT] = "event",
        [FIELD_ACTION] = "action", [FIELD_EXECUTABLE] = "executable",
        [FIELD_LINK] = "link",     [FIELD_TARGET] = "target",
        [FIELD_PATH] = "path",     [FIELD_REASON] = "reason"};
    json_t *object = allocated(
        json_pack("{ss sI so so sb so}", "sender", senders[group->sender].name, "count",
                  (json_int_t)group->count, "first", json_time(group->first), "last",
                  json_time(group->last), "truncated", group->fields[FIELD_TRUNCATED] != NULL,
                  "sentence", json_text(sentence_of(group))));
    for (size_t i = 0; i < FIELD_TRUNCATED; i++)
        json_object_set_new(object, keys[i], json_text(group->fields[i]));
    return object;
}

void summary_print_json(const struct summary *summary)
{
    json_t *groups = allocated(json_array());
    for (size_t i = 0; i < summary->count; i++)
        json_array_append_new(groups, json_group(summary->groups[i]));
    json_print(json_pack(
        "{si sI sI sI sI sb so}", "version", 1, "events", (json_int_t)summary->events, "dropped",
        (json_int_t)summary->dropped, "ungrouped", (json_int_t)summary->ungrouped, "skipped",
        (json_int_t)summary->foreign, "complete", !summary->incomplete, "groups", groups));
}
