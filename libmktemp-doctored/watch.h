/* Telling `hardshim race` of each call by name, and waiting for its answer. Without
 * MKTEMP_DOCTORED_WATCH nothing happens. Everything here keeps errno.
 */
#pragma once

#include "common/preload/message.h"

#include <sys/types.h>

/* For the constructor. */
void watch_start(void);

/* `path` must be readable. */
enum answer watch_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode);

void watch_launch(const char *function);
