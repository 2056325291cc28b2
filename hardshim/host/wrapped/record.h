/* What has been wrapped, and the originals. hardshim-wrap(1) gives the format.
 *
 * A record is complete on disk before its program changes, and is dropped only after the program
 * has stopped matching it. So a program may have several records; its bytes tell which applies.
 */
#pragma once

#include "hardshim/util/files.h"

/* The recorded programs' absolute paths, and then NULL. Empty if the records cannot be read. */
char **wrap_recorded_programs(void);

/* Waits for other runs, and keeps them out until exit. Dies unless the caller is root. */
void records_lock(bool create);

/* The original of exactly these bytes, as recorded for `path`, or for any name if that is NULL.
 * Its data is NULL if there is none. */
struct bytes record_original(const char *path, struct bytes wrapped);

void record_add(const char *path, struct bytes original, struct bytes wrapped);

/* Drops the records of `path`, and unfinished ones. If `spared` is not NULL, one record whose
 * wrapped copy equals it is kept. Returns whether `path` had any. A dry run drops nothing. */
bool records_drop(const char *path, const struct bytes *spared);
