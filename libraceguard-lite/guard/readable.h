/* Whether we may read what the program points to: a bad pointer must end in EFAULT, not a crash. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For the constructor. It alone changes errno. */
void readable_start(void);

/* Call before the program changes the protection of memory. */
void readable_note_protection(const void *start, size_t size);

/* For up to a page of memory. */
bool memory_is_readable(const void *start, size_t size);

/* Whether the kernel would take `path` as a name: mapped, not empty and not too long. */
bool name_is_valid(const char *path);
