/* Gathers events into a bounded number of groups. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <search.h>
#include <string.h>

struct summary summary;

bool is_rule_violation(const struct event_line *line)
{
    return strcmp(line->guard, "raceguard") == 0 &&
           (strcmp(line->action, "audit") == 0 || strcmp(line->action, "deny") == 0 ||
            strcmp(line->action, "kill") == 0);
}

static int compare(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

/* All paths through one link form one group, and so do all the reasons that one rule gives. An
 * owner counts only as a link's. */
static int by_identity(const void *left, const void *right)
{
    const struct group *x = left, *y = right;
    const struct event_line *a = &x->line, *b = &y->line;
    const char *const pairs[][2] = {{a->guard, b->guard},   {a->event, b->event},
                                    {a->action, b->action}, {a->executable, b->executable},
                                    {a->link, b->link},     {a->target, b->target},
                                    {x->host, y->host},     {x->unit, y->unit},
                                    {a->uid, b->uid},       {a->truncated, b->truncated}};
    int order = (int)x->sender - (int)y->sender;
    for (size_t i = 0; !order && i < sizeof pairs / sizeof *pairs; i++)
        order = compare(pairs[i][0], pairs[i][1]);
    if (!order)
        order = a->link ? compare(a->owner, b->owner) : compare(a->path, b->path);
    return order || is_rule_violation(a) ? order : compare(a->reason, b->reason);
}

/* Returns NULL if the group is new and there is no room for it. */
static struct group *group_for(const struct group *event)
{
    static void *tree;
    static size_t count_by_sender[SENDER_COUNT];
    struct group **found = tfind(event, &tree, by_identity);
    if (found)
        return *found;
    if (count_by_sender[event->sender]++ >= GROUP_LIMIT)
        return NULL;

    struct group *group = &summary.groups[summary.group_count++];
    *group = *event;
    group->first_time = group->last_time = NO_TIME;
    /* The event's strings lie in the reader's buffer. */
    struct event_line *line = &group->line;
    const char **texts[] = {&line->guard,      &line->event,     &line->action, &line->pid,
                            &line->executable, &line->uid,       &line->link,   &line->target,
                            &line->owner,      &line->path,      &line->reason, &line->time,
                            &line->dropped,    &line->truncated, &group->host,  &group->unit};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (*texts[i])
            *texts[i] = keep(strdup(*texts[i]));
    allocated(tsearch(group, &tree, by_identity));
    return group;
}

void add_event(struct group event, int64_t time)
{
    if (time != NO_TIME && time < summary.since)
        return;
    summary.events++;
    int64_t dropped = event_line_number(event.line.dropped);
    if (dropped > 0 && dropped <= UINT32_MAX && event.sender != SENDER_CONTRADICTED)
        summary.dropped += dropped;

    struct group *group = group_for(&event);
    if (!group) {
        summary.ungrouped++;
        return;
    }
    group->count++;
    if (time != NO_TIME && (group->first_time == NO_TIME || time < group->first_time))
        group->first_time = time;
    if (time > group->last_time)
        group->last_time = time;
}

void add_gap(const char *sentence)
{
    for (size_t i = 0; i < json_array_size(summary.gaps); i++)
        if (strcmp(json_string_value(json_array_get(summary.gaps, i)), sentence) == 0)
            return;
    json_array_append_new(summary.gaps, json_text(sentence));
}

void add_failure(const char *why)
{
    say("%s", why);
    add_gap(format("Some input is missing: %s.", why));
    summary.failed = true;
}

static int by_sender_and_count(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->sender != b->sender || a->count == b->count)
        return by_identity(a, b);
    return a->count > b->count ? -1 : 1;
}

void sort_groups(void)
{
    qsort(summary.groups, summary.group_count, sizeof *summary.groups, by_sender_and_count);
}
