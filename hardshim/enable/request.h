/* What 'enable' was asked for, and its two ways of doing it. */
#pragma once

#include "hardshim/host/libraries.h"
#include "hardshim/host/mode.h"

struct request {
    unsigned guards;
    struct mode mode;
    bool standard; /* without this, what was hardened stays so */
};

static inline bool has_race_guard(struct request request)
{
    return request.guards & 1U << LIBRARY_RACEGUARD;
}

/* `libraries` are the entries for a preload list, separated by spaces. Each makes all its checks
 * before it changes anything. The first returns false if a step is left to the administrator. */
bool enable_units(char *const *names, struct request request, const char *libraries);
void enable_system(struct request request, const char *libraries);
