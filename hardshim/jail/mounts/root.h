/* What root's jail needs beyond a user's. Its program has no capabilities but still has uid 0, and
 * so owns most of the machine's files. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* Keeps root-only files of the system directories from the program. Call it before any thread
 * starts. */
void root_restrict(struct policy *policy);

/* What to mount in the jail as this system directory. */
const char *root_source_of(const char *directory);

/* Calls `found` for each entry of /proc that is not about a process and that only root may read. */
void root_find_private_proc_files(void (*found)(const char *path, bool is_directory));

/* In the child that becomes bubblewrap. */
void root_make_devices_read_only(void);
