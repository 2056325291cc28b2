/* Pages of live frames that the program has closed to reading or writing, such as a guard page in
 * a local array. A stack repair would fault on them. */
#pragma once

#include "libraf/stacks.h"

#include <sys/syscall.h>

/* Where there is an mmap2, the older call takes its arguments in memory. */
#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif

/* Looks at a system call that the program is about to make. */
void holes_note_call(long number, long address, long size, long third, long fourth);

/* A hole is never forgotten, and the space between two holes counts as one. */
bool holes_possible(struct span span);
