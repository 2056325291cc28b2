/* The event log: one line of key=value pairs for each event.
 *
 * Safe in a signal handler and on a small stack. It never blocks and keeps errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EVENT_EXTRA_FIELDS 4

struct event {
    const char *event;  /* what happened, such as "appeared" */
    const char *action; /* what we did about it, such as "deny" */
    const char *path;   /* may be NULL */
    const char *reason;
    int pid; /* with `executable`: the process that it is about, if not this one */
    const char *executable;
    struct {
        const char *key, *value; /* left out if the value is NULL */
    } extra[EVENT_EXTRA_FIELDS];
    uint64_t subject;  /* a hash of what it is about, or 0; the rate limit lets the first through */
    bool unlimited;    /* exempt from the rate limit */
    bool no_backtrace; /* the call stack would say nothing */
};

/* Returns whether the event was written anywhere. */
bool event_log(const struct event *event);
