/* Watching the calls that map memory and change its protection. */
#pragma once

#include <sys/syscall.h>

/* Where there is an mmap2, the older call takes its arguments in memory. */
#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif

/* Each takes a system call's number and first four arguments. The second is for one that has
 * returned `result`, as libc does. */
void mappings_before(long number, long address, long size, long third, long fourth);
void mappings_after(long number, long result, long size, long third, long fourth);
