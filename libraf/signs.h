/* Telling, from what the program does with memory, that it is making a stack. */
#pragma once

#include "libraf/span.h"

/* After mmap has succeeded. */
void signs_note_mapping(struct span mapping, int mode, int flags);

/* Before munmap. */
void signs_note_unmapping(struct span pages);

/* Before a call that takes all access from these pages. `by_mapping` is for mmap. */
void signs_note_closing(struct span pages, bool by_mapping);

/* Before a call that makes these pages readable and writable. */
void signs_note_opening(struct span pages);
