/* Whether we may make system calls that the program, its seccomp filter and the machine's audit
 * rules have not heard of. Under `raceguard.syscalls = classic` we make none. A "no" costs speed,
 * or an `unguarded` event. All of these keep errno.
 */
#pragma once

#include <stdbool.h>

/* Whether openat2 may pin a file with O_PATH. Not beside auditd: the record of a call on a pinned
 * file lacks the path, and a walk pins only what is swappable. */
bool may_pin_with_openat2(void);

/* Whether it may open a file for the program, with these flags. */
bool may_open_with_openat2(int flags);

/* Call when openat2 has been denied, in case a new seccomp filter answered. Returns whether so. */
bool openat2_has_become_filtered(void);

/* Whether any call may be tried. An inherited filter cannot be read, and may kill the program for a
 * call that it does not know. */
bool may_try_any_call(void);

/* Whether a call on an O_PATH descriptor should use AT_EMPTY_PATH, and not its name under /proc. */
bool may_prefer_descriptor_to_proc(void);

/* Whether fchmodat2, and utimensat, take a descriptor with AT_EMPTY_PATH. */
bool may_chmod_by_descriptor(void);
bool may_set_times_by_descriptor(void);
