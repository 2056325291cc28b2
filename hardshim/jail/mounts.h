/* The jail's file tree, as arguments for bubblewrap. */
#pragma once

#include "hardshim/jail/policy.h"

struct arguments {
    const char **at; /* ends in NULL */
    size_t count;
};

#define ADD_ARGUMENTS(list, ...) arguments_add(list, (const char *const[]){__VA_ARGS__, NULL})
void arguments_add(struct arguments *list, const char *const more[]);

/* Whether something from outside is mounted at this path of the jail, or above it. */
bool mounts_cover(const struct policy *policy, const char *path);

/* The innermost share at or above this path of the jail, or NULL. */
const struct share *mounts_share_at(const struct policy *policy, const char *path);

/* Whether a share or a system directory shows something at this path of the jail. */
bool mounts_show(const struct policy *policy, const char *path);

/* Whether a share shows a file there that lies at another path outside. */
bool mounts_replace(const struct policy *policy, const char *path);

/* Whether --hide covers this path of the jail. */
bool mounts_hide(const struct policy *policy, const char *path);

/* The last two are descriptors of bubblewrap's that hold /etc/hosts and /etc/passwd, or -1 to keep
 * the machine's. */
void mounts_add(struct arguments *list, const struct policy *policy, int hosts, int passwd);
