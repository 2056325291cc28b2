/* What 'enable' is asked to have the race guard do. The machine's config decides the rest. */
#pragma once

#include <stdbool.h>

struct mode {
    bool audit, hardened;
    bool classic; /* raceguard.syscalls = classic; only for the whole system */
};

static inline bool mode_is_set(struct mode mode)
{
    return mode.audit || mode.hardened || mode.classic;
}
