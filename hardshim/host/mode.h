/* What 'enable' is asked to have the race guard do. With neither, the machine's config decides. */
#pragma once

#include <stdbool.h>

struct mode {
    bool audit, hardened;
};

static inline bool mode_is_set(struct mode mode)
{
    return mode.audit || mode.hardened;
}
