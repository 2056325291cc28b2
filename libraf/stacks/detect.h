/* Telling, from what the program does with memory, that it is making a stack. */
#pragma once

#include "libraf/span.h"

/* After mmap has succeeded. */
void detect_mmap(struct span mapping, int mode, int flags);

/* Before munmap. */
void detect_munmap(struct span pages);

/* Before a call that takes all access from these pages. `by_mapping` is for mmap. */
void detect_no_access(struct span pages, bool by_mapping);

/* Before a call that makes these pages readable and writable. */
void detect_read_write(struct span pages);
