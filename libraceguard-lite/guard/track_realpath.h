/* Noticing that the program resolves links itself. Everything here keeps errno, and takes only
 * paths that the kernel has read. */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call after realpath has turned `path` into `result`. */
void track_realpath(const char *path, const char *result);

/* Call after readlink, with its result, if that is a length or the error is EINVAL or ENOENT. */
void track_readlink(const char *path, const char *text, long length, size_t size);

/* Call after a stat that found a file or found none, and after any other call that takes a path. */
void track_stat(struct name name, bool follows_links, bool found_directory);
void track_other_call(void);

/* Call when the program lists a directory. */
void track_opendir(const char *path);
