/* The steps around a fork. All keep errno and are safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Must have returned before any of the others is called. */
void renew_start(void);

void renew_before_fork(void);
void renew_in_parent(void);
void renew_in_child(void);

/* For a signal handler that jumps away, perhaps out of a fork. Needs no renew_start(). */
void renew_before_jump(void);

/* Renews with no fork. Returns NULL, or the reason why the old canary stays. */
const char *renew_now(void);

/* Whether this process has a canary of our making. Needs no renew_start(). */
bool renew_has_happened(void);

/* Whether some repair, in this process or an ancestor, left memory out. */
bool renew_was_partial(void);

/* Whether the word seems to be the canary that this process had before. It explains a failed check,
 * and must never excuse one. */
bool renew_is_old_canary(const uintptr_t *word);

/* Logs that a child keeps its parent's canary. */
void renew_report_kept(const char *reason);
