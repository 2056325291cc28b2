/* Events, gathered into a bounded number of groups. */
#pragma once

#include "hardshim/util/event_line.h"

#include <jansson.h>

/* For each kind of sender, so that a user's flood cannot push root's events out. */
#define GROUP_LIMIT 5000

struct group {
    const char *fields[FIELD_PID]; /* those of its first event */
    enum sender sender;
    int64_t count, first, last;
};

struct summary {
    int64_t since;
    int64_t journal_start; /* NO_TIME unless the journal was read and has entries */
    int64_t events, skipped, dropped, ungrouped;
    int64_t suppressed; /* messages of any kind that journald's rate limit dropped */
    json_t *gaps;       /* a sentence for each reason why events may be missing */
    bool failed;        /* some input could not be read */
    struct group *groups[SENDER_COUNT * GROUP_LIMIT];
    size_t count, count_by_sender[SENDER_COUNT];
    void *tree;
};

void summary_add(struct summary *summary, const struct logged *logged);
void summary_add_gap(struct summary *summary, const char *sentence);

/* Says why on stderr, and records a gap. */
void summary_fail(struct summary *summary, const char *why);

/* By sender, then the most frequent first. */
void summary_sort(struct summary *summary);

/* Whether one of the race guard's rules objected. Other events are notices. */
bool group_is_objection(const struct group *group);
