#include "hardshim/events/summary.h"

#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"

#include <search.h>
#include <string.h>

static int by_key(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = (int)a->sender - (int)b->sender;
    for (size_t i = 0; !order && i < FIELD_PID; i++) {
        if (a->fields[i] && b->fields[i])
            order = strcmp(a->fields[i], b->fields[i]);
        else
            order = !a->fields[i] - !b->fields[i];
    }
    return order;
}

static enum rule rule_of(const struct logged *logged)
{
    if (strcmp(logged->fields[FIELD_GUARD], "raceguard") != 0)
        return RULE_COUNT;
    enum rule rule = 0;
    while (rule < RULE_COUNT && strcmp(logged->fields[FIELD_EVENT], config_rule_name(rule)) != 0)
        rule++;
    return rule;
}

static struct group key_of(const struct logged *logged)
{
    struct group key = {
        .sender = logged->sender, .rule = rule_of(logged), .first = NO_TIME, .last = NO_TIME};
    memcpy(key.fields, logged->fields, sizeof key.fields);
    if (key.fields[FIELD_LINK])
        key.fields[FIELD_PATH] = NULL;
    if (key.rule != RULE_COUNT)
        key.fields[FIELD_REASON] = NULL;
    return key;
}

/* Returns NULL if the group is new and there is no room for it. */
static struct group *group_for(struct summary *summary, struct group key)
{
    struct group **found = tfind(&key, &summary->tree, by_key);
    if (found)
        return *found;
    if (summary->count_by_sender[key.sender] == GROUP_LIMIT)
        return NULL;
    if (!summary->groups)
        summary->groups = keep(calloc((size_t)SENDER_COUNT * GROUP_LIMIT, sizeof(void *)));
    struct group *group = keep(malloc(sizeof *group));
    *group = key;
    for (size_t i = 0; i < FIELD_PID; i++)
        if (key.fields[i])
            group->fields[i] = keep(strdup(key.fields[i]));
    allocated(tsearch(group, &summary->tree, by_key));
    summary->count_by_sender[key.sender]++;
    summary->groups[summary->count++] = group;
    return group;
}

void summary_add(struct summary *summary, const struct logged *logged)
{
    bool is_dated = logged->time != NO_TIME;
    if (is_dated && logged->time < summary->since)
        return;
    summary->events++;
    int64_t dropped = logged_number(logged->fields[FIELD_DROPPED]);
    if (dropped > 0 && logged->sender != SENDER_CONTRADICTED &&
        __builtin_add_overflow(summary->dropped, dropped, &summary->dropped))
        summary->dropped = INT64_MAX;

    struct group *group = group_for(summary, key_of(logged));
    if (!group) {
        summary->ungrouped++;
        return;
    }
    group->count++;
    if (is_dated && (group->first == NO_TIME || logged->time < group->first))
        group->first = logged->time;
    if (logged->time > group->last)
        group->last = logged->time;
}

static int by_rank(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->sender != b->sender || a->count == b->count)
        return by_key(a, b);
    return a->count > b->count ? -1 : 1;
}

static void leave(void *group)
{
    (void)group;
}

void summary_finish(struct summary *summary)
{
    tdestroy(summary->tree, leave);
    summary->tree = NULL;
    if (summary->count)
        qsort(summary->groups, summary->count, sizeof(void *), by_rank);
}
