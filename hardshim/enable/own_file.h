/* Files that are wholly ours, unless someone else has written or edited them. Their text is never
 * lost. */
#pragma once

#include <stdbool.h>

enum origin { ABSENT, OURS, EDITED, OTHER_FORMAT, FOREIGN };

/* Dies unless the file may be replaced. */
void own_file_require(const char *path, enum origin origin);

/* Removes the file, or sets it aside if it was edited, and removes its directory if that is left
 * empty. Returns false, and says why, if the file is left alone. */
bool own_file_remove(const char *path, enum origin origin);
