#include "hardshim/events/summary.h"

#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <search.h>
#include <string.h>

bool group_is_objection(const struct group *group)
{
    const char *action = group->fields[FIELD_ACTION];
    return strcmp(group->fields[FIELD_GUARD], "raceguard") == 0 &&
           (strcmp(action, "audit") == 0 || strcmp(action, "deny") == 0 ||
            strcmp(action, "kill") == 0);
}

/* All paths through one link form one group, and so do all the reasons that one rule gives. An
 * owner counts only as a link's. */
static const char *key_field(const struct group *group, enum field field)
{
    if (field == (group->fields[FIELD_LINK] ? FIELD_PATH : FIELD_OWNER) ||
        (field == FIELD_REASON && group_is_objection(group)))
        return NULL;
    return group->fields[field];
}

static int by_key(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = (int)a->sender - (int)b->sender;
    for (enum field field = 0; !order && field < FIELD_PID; field++) {
        const char *x = key_field(a, field), *y = key_field(b, field);
        order = x && y ? strcmp(x, y) : !x - !y;
    }
    return order;
}

/* Returns NULL if the group is new and there is no room for it. */
static struct group *group_for(struct summary *summary, const struct logged *logged)
{
    struct group key = {.sender = logged->sender, .first = NO_TIME, .last = NO_TIME};
    memcpy(key.fields, logged->fields, sizeof key.fields);
    struct group **found = tfind(&key, &summary->tree, by_key);
    if (found)
        return *found;
    if (summary->count_by_sender[key.sender] == GROUP_LIMIT)
        return NULL;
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

    struct group *group = group_for(summary, logged);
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

void summary_add_gap(struct summary *summary, const char *sentence)
{
    json_array_append_new(summary->gaps, json_text(sentence));
}

void summary_fail(struct summary *summary, const char *why)
{
    say("%s", why);
    summary_add_gap(summary, format("Some input is missing: %s.", why));
    summary->failed = true;
}

static int by_rank(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->sender != b->sender || a->count == b->count)
        return by_key(a, b);
    return a->count > b->count ? -1 : 1;
}

void summary_sort(struct summary *summary)
{
    qsort(summary->groups, summary->count, sizeof(void *), by_rank);
}
