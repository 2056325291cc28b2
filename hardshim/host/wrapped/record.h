/* What has been wrapped, and the originals. hardshim-wrap(1) gives the format.
 *
 * A record is complete on disk before its program changes, and is dropped only after the program
 * has stopped matching it. So a program may have several records; its bytes tell which applies.
 */
#pragma once

#include "hardshim/host/wrapped/image.h"

/* Their absolute paths, ended by NULL. Empty if the records cannot be read. */
char **wrap_recorded_programs(void);

/* Waits for other runs, and keeps them out until exit. Dies unless the caller is root. */
void records_lock(bool create);

bool record_exists(const char *path, struct image wrapped);

/* Finds the original of exactly these bytes, under whichever name they were wrapped. */
bool record_find_original(struct image wrapped, struct image *original);

void record_add(const char *path, struct image original, struct image wrapped);

/* Drops the records of `path`, except one of `spared` if that is not NULL, and unfinished ones. */
void records_drop(const char *path, const struct image *spared);
