/* Files that are wholly ours, unless someone else has written or edited them. Their text is never
 * lost. */
#pragma once

#include <stdbool.h>

enum origin { ABSENT, OURS, EDITED, OTHER_FORMAT, FOREIGN };

/* Goes by the mark alone, which is followed by a format from 1 to `newest`. `text` is NULL for no
 * file. It is for the caller to tell OURS from EDITED. */
enum origin own_file_origin(const char *text, const char *mark, long newest);

/* Dies unless the file may be replaced. */
void own_file_require(const char *path, enum origin origin);

/* Removes the file, or sets it aside if it was edited, and removes its directory if that is left
 * empty. Returns false, and says why, if the file is left alone. */
bool own_file_remove(const char *path, enum origin origin);
