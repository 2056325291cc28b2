/* Parses an event line, as docs/events.md describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A field that the line does not have is NULL. */
struct event_line {
    const char *guard, *event, *action, *pid, *uid, *executable;
    const char *link, *target, *owner, *path, *reason, *truncated, *dropped, *time;
};

/* Decodes `text` in place, and points the fields into it. Returns false if it is not an event. */
bool event_line_parse(struct event_line *line, char *text);

/* Returns -1 unless `text` is digits alone. It may be NULL. */
int64_t event_line_number(const char *text);
