/* The steps around a fork. All keep errno and are safe in a signal handler. */
#pragma once

#include <stdbool.h>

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

/* Logs that a child keeps its parent's canary. */
void renew_report_kept(const char *reason);
