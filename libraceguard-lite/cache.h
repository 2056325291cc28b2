/* Names this process was recently told do not exist.
 *
 * A full cache evicts, so not finding a name means "unknown", never "safe".
 * Signal handlers call in here: nothing allocates, blocks or changes errno.
 */
#pragma once

#include "libraceguard-lite/name.h"

enum miss_kind {
    MISS_THROUGH_LINKS, /* stat or access: a dangling link looks missing too */
    MISS_EXACT,         /* lstat: there was no entry at all */
    MISS_TEMP_NAME,
};

#define NEVER INT64_MAX

/* What all the misses of one name say. A link older than a given time may have been there at
 * the probe; the time is 0 where the probe would have seen it, and NEVER without such a probe. */
struct misses {
    int64_t earliest;
    int64_t earliest_inexcusable; /* among temp names, and probes with no wait or minute since */
    bool strict;                  /* strict mode's cache holds the name */
};

/* For the constructor. */
void cache_start(void);

/* The coarse clock that file times come from. Read it before the probe. */
int64_t cache_clock(void);

void cache_remember(struct name name, enum miss_kind kind, int64_t time);
bool cache_is_empty(void);
bool cache_find(struct name name, struct misses *misses);

/* In strict mode the process's ancestors forget the name too. */
void cache_forget(struct name name);

void cache_note_wait(void);
