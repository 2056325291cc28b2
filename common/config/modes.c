#include "common/config/modes.h"

void modes_from(const struct settings *settings, struct modes *modes)
{
    enum raceguard_mode strongest = RACEGUARD_OFF;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (settings_mode_in(settings, rule) < strongest)
            strongest = settings_mode_in(settings, rule);
    enum rule end = settings->raceguard_level == LEVEL_HARDENED ? RULE_COUNT : RULE_FOREIGN_READ;
    for (enum rule rule = 0; rule < end; rule++)
        modes->has_lax_rule |= settings_mode_in(settings, rule) >= RACEGUARD_AUDIT;
    modes->raf_scan = (uint8_t)settings->raf_scan;
    modes->raceguard_mode = (uint8_t)strongest;
    modes->raceguard_level = (uint8_t)settings->raceguard_level;
    modes->is_known = true;
}
