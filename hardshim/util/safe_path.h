/* Whether a file that privileged programs will load is out of other users' reach. */
#pragma once

#include <sys/types.h>

/* Dies, naming the component, if a user other than root could write the file or replace anything
 * on the way to it, links included. Root's entry in root's sticky directory is safe. The file
 * itself may also belong to `owner`. */
void require_safe_path(const char *path, uid_t owner);
