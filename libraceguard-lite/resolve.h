/* Walks a path and puts each step to the rules. */
#pragma once

#include "common/walk.h"
#include "libraceguard-lite/name.h"
#include "libraceguard-lite/rules/appeared.h"

struct resolution {
    struct name name;
    bool follow;               /* a link at the last component */
    struct appeared *appeared; /* NULL unless the name is remembered as missing */

    struct walk walk; /* where it ended; `entry` is -1 if the last component is missing */
    bool judged;      /* a rule relied on which file `entry` is, or on its absence */
};

/* Returns 0 or -errno; -EAGAIN means "start again". Call walk_end afterwards either way. */
int resolve(struct resolution *resolution);
