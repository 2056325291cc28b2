/* Our libraries, as the command knows them. */
#pragma once

#include "common/config/library.h"

/* The guards are the libraries before LIBRARY_DOCTORED. A set of them has one bit for each. */
#define GUARD_COUNT LIBRARY_DOCTORED
#define ALL_GUARDS ((1U << GUARD_COUNT) - 1)

const char *library_short_name(enum library library); /* "raf" */
const char *library_file_name(enum library library);  /* "libraf.so" */

/* The absolute path, free of links, of the copy that belongs with this command: in the build tree,
 * or under the prefix that the command lies in. Dies if it is missing. */
const char *library_path(enum library library);

/* The same, but dies too if the loader's lists could not hold the path. */
const char *library_preload_path(enum library library);

/* The same as library_path, for a program that only the command runs. */
const char *helper_path(const char *name);

/* The guards whose file names occur anywhere in `text`, which may be NULL. */
unsigned guards_mentioned_in(const char *text);

/* Reads a list such as "raf,raceguard", given to `option`. Dies if it is not one. */
unsigned parse_guards(const char *option, const char *list);
