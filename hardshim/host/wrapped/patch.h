/* Adding the guards to a copy of a program, and taking them out. Results are checked. */
#pragma once

#include "hardshim/host/wrapped/target.h"

/* A linker names a library by its soname; only wrapping names one by its path. */
bool is_wrapped_with(const struct program *program, enum library guard);
bool is_wrapped(const struct program *program);

struct image patch_add_guards(struct image original, const char *path);

/* What the target was before it was wrapped, or as near to that as can be had. */
struct image patch_original(const struct target *target);
