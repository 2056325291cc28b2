/* The data of regular files. Holes are skipped, so their size costs nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum writers { NO_WRITER, A_WRITER, WRITERS_UNKNOWN };

/* Whether any process has the file open for writing, or maps it so. `fd` must be read-only. If
 * there is none, new ones have to wait until `fd` is closed or contents_drop_lease() is called.
 */
enum writers contents_writers(int fd);
void contents_drop_lease(int fd);

/* Whether a write through a mapping may leave the times of a file in this directory unchanged,
 * even if it is the mapping's first, or if contents_writers() has not seen the mapping. */
bool ctime_can_miss_writes(int directory);

/* Shares blocks where the file system can. `copied` is told of each piece, and may return false to
 * stop. Returns false, with errno, on failure. */
bool contents_copy(int from, int to, off_t size, bool (*copied)(void *context, off_t bytes),
                   void *context);

/* A checksum against accidents. It is never 0, except on failure. */
uint64_t contents_sum(int fd, off_t size);

/* Of two files of one size. It is false on failure. */
bool contents_are_equal(int a, int b, off_t size);

/* Continues an FNV-1a hash. Stores on disk depend on its results. */
uint64_t fnv1a(uint64_t hash, const char *bytes, size_t size);
