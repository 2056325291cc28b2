#include "hardshim/events/report.h"

#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"
#include "hardshim/util/suggest_risk.h"

#include <inttypes.h>
#include <stdio.h>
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

/* What the program was doing, by the rule that objected. */
static const char *deed_of(const char *rule)
{
    static const char *const deeds[][2] = {
        {"appeared", "opening %s, which appeared after the program had found it missing"},
        {"foreign-link", "changing %s through a link that leads where its owner could not write"},
        {"swap", "opening %s, which was swapped after the program had checked it"},
        {"foreign-read", "reading %s through a link whose owner may not read it"},
        {"squatter", "using %s, a name that another account took first"},
        {"squatter-read", "reading %s, a name that another account took first"},
        {"own-link", "changing %s through a link that the program made itself"}};
    for (size_t i = 0; i < sizeof deeds / sizeof *deeds; i++)
        if (strcmp(rule, deeds[i][0]) == 0)
            return deeds[i][1];
    return "using %s";
}

/* Another machine's uid stays a number, since the name that it has here may be someone else's. */
static const char *account_of(const struct group *group)
{
    struct utsname machine;
    const char *host = group->fields[FIELD_HOST], *uid = group->fields[FIELD_UID];
    bool is_local = !host || (uname(&machine) == 0 && strcmp(host, machine.nodename) == 0);
    return is_local || logged_number(uid) == 0 ? account_name(logged_number(uid)) : uid;
}

static const char *optional(const char *before, const char *value)
{
    return value ? format("%s%s", before, quoted(value)) : "";
}

/* One line of ASCII, whatever the event holds. */
static const char *sentence_of(const struct group *group)
{
    const char *const *fields = group->fields;
    const char *action = fields[FIELD_ACTION];
    const char *program =
        format("%s (%s%s%s)", quoted(fields[FIELD_EXECUTABLE]), quoted(account_of(group)),
               optional(" in ", fields[FIELD_UNIT]), optional(" on ", fields[FIELD_HOST]));
    if (!group_is_objection(group))
        return format("%s: %s %s (%s)%s%s.", program, quoted(fields[FIELD_GUARD]),
                      quoted(fields[FIELD_EVENT]), quoted(action),
                      optional(" for ", fields[FIELD_PATH]), optional(": ", fields[FIELD_REASON]));

    const char *outcome = "was stopped from";
    if (strcmp(action, "audit") == 0)
        outcome = "would have been stopped from";
    else if (strcmp(action, "kill") == 0)
        outcome = "was killed for";
    const char *deed = deed_of(fields[FIELD_EVENT]), *slot = strstr(deed, "%s");
    return format("%s %s %.*s%s%s%s%s.", program, outcome, (int)(slot - deed), deed,
                  fields[FIELD_PATH] ? quoted(fields[FIELD_PATH]) : "a file", slot + 2,
                  optional(": ", fields[FIELD_LINK]), optional(" -> ", fields[FIELD_TARGET]));
}

static void print_group(const struct group *group)
{
    const char *const *fields = group->fields;
    printf("  %" PRId64 " x %s %s (%s) in %s\n    %s\n", group->count, quoted(fields[FIELD_GUARD]),
           quoted(fields[FIELD_EVENT]), quoted(fields[FIELD_ACTION]),
           quoted(fields[FIELD_EXECUTABLE]), sentence_of(group));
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
    if (summary->skipped)
        printf("%sLines skipped, as they are not events: %" PRId64 "\n", prefix, summary->skipped);
    for (size_t i = 0; i < json_array_size(summary->gaps); i++)
        printf("%sIncomplete: %s\n", prefix, json_string_value(json_array_get(summary->gaps, i)));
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
    if (summary->journal_start != NO_TIME)
        printf("The journal reaches back to %s.\n", stamp_text(summary->journal_start));
    summary_print_gaps(summary, "");
}

static json_t *json_time(int64_t seconds)
{
    return seconds == NO_TIME ? json_null() : json_integer(seconds);
}

static json_t *json_group(const struct group *group)
{
    static const char *const keys[FIELD_UID] = {
        [FIELD_GUARD] = "guard",   [FIELD_EVENT] = "event",
        [FIELD_ACTION] = "action", [FIELD_EXECUTABLE] = "executable",
        [FIELD_LINK] = "link",     [FIELD_TARGET] = "target",
        [FIELD_PATH] = "path",     [FIELD_REASON] = "reason",
        [FIELD_HOST] = "host",     [FIELD_UNIT] = "unit"};
    json_t *object = allocated(json_pack(
        "{ss sI so so sb ss sI so}", "sender", senders[group->sender].name, "count",
        (json_int_t)group->count, "first", json_time(group->first), "last", json_time(group->last),
        "truncated", group->fields[FIELD_TRUNCATED] != NULL, "sentence", sentence_of(group), "uid",
        (json_int_t)logged_number(group->fields[FIELD_UID]), "account",
        json_text(account_of(group))));
    for (size_t i = 0; i < FIELD_UID; i++)
        json_object_set_new(object, keys[i], json_text(group->fields[i]));
    return object;
}

void summary_print_json(const struct summary *summary)
{
    json_t *groups = allocated(json_array());
    for (size_t i = 0; i < summary->count; i++)
        json_array_append_new(groups, json_group(summary->groups[i]));
    json_print(json_pack("{si sI sI sI sI sb so sO so}", "version", 1, "events",
                         (json_int_t)summary->events, "dropped", (json_int_t)summary->dropped,
                         "ungrouped", (json_int_t)summary->ungrouped, "skipped",
                         (json_int_t)summary->skipped, "complete", !json_array_size(summary->gaps),
                         "journal_start", json_time(summary->journal_start), "gaps", summary->gaps,
                         "groups", groups));
}
