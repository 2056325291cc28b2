#pragma once

#include <sys/stat.h>

/* statx by way of syscall(), which is how Node.js makes every stat. */
long probe_by_syscall(long (*real)(long, ...), int dirfd, const char *path, int flags,
                      unsigned mask, struct statx *st);
