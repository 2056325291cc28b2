/* The event log: one line of key=value pairs for each event.
 *
 * Safe in a signal handler and on a small stack. It never blocks and keeps errno.
 */
#pragma once

#include "common/sys/text.h"

#include <stdbool.h>
#include <stddef.h>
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

/* sink.c. Delivering a finished line to where the `log` setting says. */

/* `line` ends in a newline. A line that cannot be written at once is lost, and gives false. */
bool sink_write(const char *line, size_t length);

/* backtrace.c. Call stacks for events, from libunwind. */

/* Opens libunwind. Only a constructor may call this. Returns NULL, or why it failed. */
const char *backtrace_load(void);

/* Adds the caller's stack, innermost frame first and without our own frames, as
 * "function+0x1c(/path/to/object+0x11a9) < ...", or "unavailable". */
void backtrace_add(struct text *out);

/* bad_setting.c. The event for a setting that is ignored. */
struct config_error;
void log_bad_setting(const struct config_error *error);
