/* What a program's own seccomp filter means for the memory scan. */
#pragma once

#include "common/sys/sandbox.h"
#include "libraf/stacks/coroutines.h"

#define SANDBOX_ERROR "a memory scan is needed, but the program's seccomp filter forbids it"

bool sandbox_forbids_scan(enum scope scope);

/* Whether it has been logged, while that was still possible, that children keep their canary. */
bool sandbox_announced(void);
