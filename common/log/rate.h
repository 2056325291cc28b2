/* The rate limit, which each process has for itself. It drops only repeats of an event that has a
 * subject. A subject is a hash of what the event is about, or 0 for none.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Counts the event as dropped if it returns false. */
bool rate_admits(pid_t pid, uint64_t subject);

void rate_note_delivered(uint64_t subject);

/* For events that were admitted, and then could not be written. */
void rate_note_lost(uint32_t count);

bool rate_has_dropped(void);

/* How many events were dropped since this was last asked. */
uint32_t rate_take_dropped(pid_t pid);
