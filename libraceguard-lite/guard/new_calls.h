/* Whether we may make system calls that the program, its seccomp filter and the machine's audit
 * rules have not heard of. All of these keep errno.
 */
#pragma once

#include <stdbool.h>

/* An inherited filter cannot be read, and may kill the program for a call that it does not know. */
bool no_filter_applies(void);

/* Whether fchmodat2, fchownat and utimensat may all be given AT_EMPTY_PATH or AT_SYMLINK_NOFOLLOW
 * for speed alone. */
bool new_calls_are_harmless(void);

/* Makes the call, so ask only where there is no other way. */
bool kernel_has_fchmodat2(void);
