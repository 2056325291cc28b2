/* Whether we may read what the program points to: a bad pointer must end in EFAULT, not a crash.
 * The kernel is asked each time, since any page can be unmapped behind our back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool memory_is_readable(const void *start, size_t size);

/* Whether the kernel would take `path` as a name: mapped, not empty and not too long. */
bool name_is_valid(const char *path);

/* For `raceguard.syscalls = classic`. The usual way is faster, but valgrind complains of it. */
extern bool readable_asks_by_stat __attribute__((visibility("hidden")));
