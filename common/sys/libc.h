/* What differs between the versions of glibc, from 2.28 on.
 *
 * One build runs on all of them. So it links to nothing that 2.28's libc.so.6 lacks, and finds the
 * rest at run time. It loads neither libdl nor libpthread, which were separate before 2.34.
 */
#pragma once

#include "common/sys/kernel.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* Nothing can stand in for posix_spawn's chdir actions, and Rust's programs ask dlsym whether
 * they exist. With a version that is not the default, only those linked to them see our wrappers.
 */
#if __GLIBC_PREREQ(2, 29)
#define SINCE_GLIBC_2_29(name)
#else
#define SINCE_GLIBC_2_29(name) __asm__(".symver " #name ", " #name "@GLIBC_2.29");
#endif

/* For the jail, whose kernel has close_range. glibc's own aborts too if it fails. */
#if !__GLIBC_PREREQ(2, 34)
#define closefrom(lowest) (syscall(SYS_close_range, lowest, ~0U, 0) == 0 ? (void)0 : abort())
#endif

/* For the constructor, before the seal closes. */
void libc_start(void);

const struct link_map *libc_link_map(void);

/* Whether the running glibc is 2.`minor` or later. */
bool libc_is_at_least(int minor);

/* False if there may be other threads, as always on aarch64 before 2.32. */
bool libc_is_single_threaded(void);

/* Tells a thread from its copy in a child of libc's fork, with no system call. */
int libc_thread_identity(void);

/* The object that holds the address, or NULL. Before 2.35 this takes the loader's lock. */
const struct link_map *libc_object_at(const void *address);

/* Opens a library with RTLD_NOW and RTLD_LOCAL. If it cannot, returns why; NULL before 2.34. */
const char *libc_open_library(const char *name, const struct link_map **library);

/* "ENOENT" and the like. It knows only the errors of connecting to a socket. */
const char *libc_error_name(int error);

/* Unlike pthread_cleanup_push, these also run when a signal handler jumps out with longjmp. Before
 * 2.34, both hold only in a program that starts with libpthread. */
void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void cleanup_pop(struct _pthread_cleanup_buffer *buffer, bool run);

/* For a function that we wrap and this libc lacks, one that does its work or fails with ENOSYS. A
 * program that looks for the function by dlsym or a weak symbol finds our wrapper, and calls it. */
void *libc_stand_in(const char *name);
