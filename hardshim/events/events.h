/* hardshim events reads logs into one summary, and prints that as a report or as exceptions. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* Times are seconds since 1970. */
#define NO_TIME INT64_C(-1)

/* For each kind of sender, so that a user's flood cannot push root's events out. */
#define GROUP_LIMIT 5000

/* A field that the line does not have is NULL. */
struct event_line {
    const char *guard, *event, *action, *pid, *uid, *executable;
    const char *link, *target, *owner, *path, *reason, *truncated, *dropped, *time;
};

/* Decodes `text` in place, and points the fields into it. Returns false if it is not an event. */
bool event_line_parse(struct event_line *line, char *text);
/* Returns -1 unless `text` is digits alone. It may be NULL. */
int64_t event_line_number(const char *text);

/* What is known of whoever wrote a line. formats.c decides it. */
enum sender { SENDER_ROOT, SENDER_USER, SENDER_UNKNOWN, SENDER_CONTRADICTED, SENDER_COUNT };

/* One event, or several that are alike. */
struct group {
    struct event_line line;  /* of the first event */
    const char *host, *unit; /* as the log recorded them, or NULL; no line can set them */
    enum sender sender;
    int64_t count, first_time, last_time;
};

extern struct summary {
    int64_t since, journal_start;
    int64_t events, skipped, dropped, ungrouped;
    int64_t suppressed; /* messages of any kind that journald's rate limit dropped */
    json_t *gaps;       /* a sentence for each reason why events may be missing */
    bool failed;        /* some input could not be read */
    struct group groups[SENDER_COUNT * GROUP_LIMIT];
    size_t group_count;
} summary;

/* summary.c. Once sorted, by sender and then by frequency, the summary takes no more events. */
void add_event(struct group event, int64_t time);
void add_gap(const char *sentence);
void add_failure(const char *why);
void sort_groups(void);
bool is_rule_violation(const struct event_line *line); /* and not a mere notice */

/* source.c, journal.c and formats.c find the events. */
void read_log_file(const char *path);
void read_journal(void);
void read_log(FILE *stream, bool only_root_writes);

/* Reads from a helper program whose output may be larger than memory. If it cannot start, the pid
 * is -1 and the output is empty. close_tool() returns what run_tool() would. */
struct tool {
    pid_t pid;
    FILE *output;
};
struct tool open_tool(const char *const argv[], int input);
int close_tool(struct tool tool);

/* lost.c adds a gap for each service or process whose events have no way to the journal. */
void find_lost_events(void);

/* stamp.c. parse_syslog_time() returns the rest of the line, or NULL if it has no time stamp. */
char *parse_syslog_time(char *line, int64_t *seconds);
int64_t parse_since(const char *text);
const char *local_time_text(int64_t seconds);

/* report.c and advice.c */
void print_events_text(void);
void print_events_json(void);
void print_gaps(const char *prefix);
void print_exceptions(void);
