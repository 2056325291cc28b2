/* Whether we may make system calls that the program, its seccomp filter and the machine's audit
 * rules have not heard of. Under `raceguard.syscalls = classic` we make none. All of these keep
 * errno.
 */
#pragma once

#include <stdbool.h>

/* Whether openat2 may pin a file with O_PATH. Not beside auditd: the record of a call on a pinned
 * file lacks the path, and a walk pins only what is swappable. */
bool may_pin_with_openat2(void);

/* Whether it may open a file for the program. */
bool may_open_with_openat2(void);

/* Whether any call may be tried. An inherited filter cannot be read, and may kill the program for a
 * call that it does not know. */
bool may_try_any_call(void);

/* Whether fchmodat2, fchownat and utimensat may all be given AT_EMPTY_PATH or AT_SYMLINK_NOFOLLOW
 * for speed alone. */
bool new_calls_are_harmless(void);

/* These two make the call, so ask only where there is no other way. */
bool may_chmod_by_descriptor(void);
bool may_set_times_by_descriptor(void);
