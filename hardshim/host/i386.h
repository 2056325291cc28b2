/* The guards' 32-bit copies, which a separate package puts beside the 64-bit ones.
 *
 * One entry of a preload list serves both, because each loader replaces "$LIB" in it with the name
 * of its own library directory, also in a set-id program. Without the copies, entries are plain
 * paths: a program that brings its own loader may have another idea of "$LIB".
 */
#pragma once

#include "hardshim/host/program.h"

#define I386_LOADER "/lib/ld-linux.so.2"
#define I386_REMEDY "install the package hardshim-i386 beside the package hardshim"

/* Whether the program is a 32-bit one that this machine's glibc would start. */
bool is_i386(const struct program *program);

/* The directory that holds the 32-bit loader and libc, or NULL. */
const char *i386_libc_directory(void);

/* What a loader makes of "/$LIB": its own directory, less any "/usr". NULL if it is missing. */
const char *loader_lib_directory(const char *loader);

/* The path of the guard's 32-bit copy, or NULL if "$LIB" leads to none. */
const char *i386_library_path(enum library guard);

/* What names the guard in a preload list. Dies as library_preload_path does. */
const char *preload_entry(enum library guard);
