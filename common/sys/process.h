/* How this process was started. */
#pragma once

#include <stdbool.h>

/* Whether the process is setuid, setgid or has file capabilities (AT_SECURE). */
bool process_is_set_id(void);

/* For the constructor: copies the answer from the stack to where it cannot be changed. */
void process_start(void);
