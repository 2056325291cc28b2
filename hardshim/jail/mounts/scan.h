/* One walk of the shares at launch, for files that a plain mount would leave dangerous. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* Adds set-id files to the protected paths. Dies at a socket that this kernel cannot deny. */
void scan_shares(struct policy *policy, int landlock_abi);
