/* Telling `hardshim race` of each call by name, and waiting for its answer. Without
 * MKTEMP_DOCTORED_WATCH nothing happens. Everything here keeps errno.
 */
#pragma once

#include "common/preload/message.h"

#include <stdbool.h>
#include <sys/types.h>

/* For the constructor. */
void watch_start(void);

bool watch_is_on(void);

/* This library's name in LD_PRELOAD. Only if watch_is_on(). */
const char *watch_library(void);

/* `path` must be readable. */
enum answer watch_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode);

/* Records that some calls of this program will not reach `hardshim race`. */
void watch_note_missed(const char *program);

/* Tells that a program is about to run. Returns false if there is no such program. */
bool watch_launch(const char *function, int dirfd, const char *path);
