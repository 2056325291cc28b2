/* Parses one event line into its fields. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_NUMBER INT64_C(-1)

/* The fields before FIELD_PID tell one group of events from another. */
enum field {
    FIELD_GUARD,
    FIELD_EVENT,
    FIELD_ACTION,
    FIELD_EXECUTABLE,
    FIELD_LINK,
    FIELD_TARGET,
    FIELD_PATH,
    FIELD_REASON,
    FIELD_HOST, /* The log records the host and the unit. No line can set them. */
    FIELD_UNIT,
    FIELD_UID,
    FIELD_OWNER,
    FIELD_TRUNCATED,
    FIELD_PID,
    FIELD_DROPPED,
    FIELD_TIME,
    FIELD_COUNT
};

/* What is known of whoever wrote a line. */
enum sender { SENDER_ROOT, SENDER_USER, SENDER_UNKNOWN, SENDER_CONTRADICTED, SENDER_COUNT };

struct logged {
    const char *fields[FIELD_COUNT]; /* NULL where the line has none */
    enum sender sender;
    int64_t time;
};

/* Decodes `text` in place, and sets the fields. Returns false if it is not an event. */
bool logged_parse(struct logged *logged, char *text);

/* NO_NUMBER unless `text` is digits alone. It may be NULL. */
int64_t logged_number(const char *text);
