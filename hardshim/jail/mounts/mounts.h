/* The jail's file tree, as arguments for bubblewrap. */
#pragma once

#include "hardshim/jail/policy/policy.h"

struct arguments {
    const char **at; /* ends in NULL */
    size_t count;
};

#define ADD_ARGUMENTS(list, ...) arguments_add(list, (const char *const[]){__VA_ARGS__, NULL})
void arguments_add(struct arguments *list, const char *const more[]);

/* The last two are descriptors of bubblewrap's that hold /etc/hosts and /etc/passwd, or -1 to keep
 * the machine's. */
void mounts_add(struct arguments *list, const struct policy *policy, int hosts, int passwd);
