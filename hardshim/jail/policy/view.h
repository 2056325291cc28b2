/* What a policy makes of a path in the jail. Nothing here looks at a file. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* Every jail has these, read-only. NULL follows the last. */
extern const char *const system_directories[];

/* These are the jail's own, in memory, unless a share lies over them. NULL follows the last. */
extern const char *const private_directories[];

/* Whether a share lies at this path or above it, under its real name. */
bool view_has_share_over(const struct policy *policy, const char *path);

/* Whether something from outside is mounted at this path of the jail, or above it. */
bool view_has_mount_over(const struct policy *policy, const char *path);

/* The innermost share at or above this path of the jail, or NULL. */
const struct share *view_share_at(const struct policy *policy, const char *path);

/* Whether a share or a system directory shows something at this path of the jail. */
bool view_shows(const struct policy *policy, const char *path);

/* Whether a share shows a file there that lies at another path outside. */
bool view_is_relocated(const struct policy *policy, const char *path);

/* Whether --hide covers this path of the jail. */
bool view_hides(const struct policy *policy, const char *path);

/* Where the path lies outside, as far as the shares tell. */
const char *view_source_of(const struct policy *policy, const char *path);
