/* Events, gathered into a bounded number of groups. */
#pragma once

#include "common/config/keys.h"
#include "hardshim/util/event_line.h"

#include <stddef.h>

/* For each kind of sender, so that a user's flood cannot push root's events out. */
#define GROUP_LIMIT 5000

struct group {
    const char *fields[FIELD_PID]; /* no path beside a link, and no reason for a rule */
    enum sender sender;
    enum rule rule; /* RULE_COUNT for any other event */
    int64_t count, first, last;
};

struct summary {
    int64_t since;
    int64_t events, foreign, dropped, ungrouped;
    bool incomplete;
    struct group **groups;
    size_t count, count_by_sender[SENDER_COUNT];
    void *tree;
};

void summary_add(struct summary *summary, const struct logged *logged);

/* Ends the adding, and sorts the groups: by sender, then the most frequent first. */
void summary_finish(struct summary *summary);
