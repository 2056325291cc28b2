/* What the settings come to. Each library keeps this in its sealed pages, where 'hardshim status'
 * finds it by its mark. The layout is the same on every processor, and must not change.
 */
#pragma once

#include "common/config/settings.h"

#define MODES_MARK "hardshim:modes:1"

struct modes {
    char mark[sizeof MODES_MARK - 1];
    uint8_t is_known;
    uint8_t raf_scan;       /* an enum raf_scan, in libraf's copy */
    uint8_t raceguard_mode; /* this and the rest in libraceguard-lite's */
    uint8_t raceguard_level;
    uint8_t has_lax_rule; /* some rule of the level refuses nothing */
};

/* Fills in all but the mark. The mode is "audit" if no rule refuses, and "off" if none is on. */
void modes_from(const struct settings *settings, struct modes *modes);
