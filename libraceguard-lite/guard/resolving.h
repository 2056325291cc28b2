/* Noticing that the program resolves links itself. Everything here keeps errno, and takes only
 * paths that the kernel has read. */
#pragma once

#include "libraceguard-lite/names/name.h"

/* Call after realpath has turned `path` into `result`. */
void resolving_note_realpath(const char *path, const char *result);

/* Call after readlink, with its result, if that is a length or the error is EINVAL or ENOENT. */
void resolving_note_readlink(const char *path, const char *text, long length, size_t size,
                             const void *caller);

/* Call after a stat that found a file or found none, and after any other call that takes a path. */
void resolving_note_look(struct name name, bool follows_links, bool found_directory);
void resolving_note_other_call(void);

/* Call when the program lists a directory. */
void resolving_note_listing(const char *path);
