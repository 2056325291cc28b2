/* The files in /etc/hardshim.conf.d. */
#pragma once

#include "common/fs/inode.h"

#define CONFIG_DIRECTORY "/etc/hardshim.conf.d"

/* Hands over the path of each *.conf that is not hidden, in byte order, with no descriptor open
 * meanwhile. Returns NULL, or why none of them counts. */
const char *config_directory_each(void (*visit)(const char *path, void *context), void *context);

/* Like stat. It gives -EACCES only for what is known to exist, and otherwise -ENOENT. */
int config_stat(const char *path, struct inode *inode);
