/* Whether this kernel, and the descriptors we were given, let a policy be enforced. */
#pragma once

#include "hardshim/jail/policy/policy.h"

struct enforcement {
    int landlock_abi;
    bool outside_tcp; /* the program may come to hold a TCP socket of the machine's network */
};

/* Dies, naming what is missing, if the policy cannot be enforced. */
struct enforcement kernel_check(const struct policy *policy);

/* After bubblewrap has failed: says so if user namespaces are the cause. */
void kernel_explain_failure(void);
