/* Seccomp filters that the program installs on itself.
 *
 * Such a filter was written for the program's own system calls, and may kill it for ours.
 */
#pragma once

#include <stdbool.h>

#define SANDBOX_OBSTACLE "a memory scan is needed, but the program's seccomp filter may forbid it"

/* Called just before a filter is installed, and with the result just after. */
void sandbox_entering(void);
void sandbox_note_result(long result);

bool sandbox_entered(void);

/* Whether it has been logged, while that was still safe, that children keep their canary. */
bool sandbox_announced(void);
