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

/* `hosts` is a descriptor of bubblewrap's that holds /etc/hosts, or -1 to keep the machine's. */
void mounts_add(struct arguments *list, const struct policy *policy, int hosts);
