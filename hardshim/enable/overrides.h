/* Lines of the machine's config that make the race guard do other than 'enable' was asked. */
#pragma once

#include "hardshim/host/mode.h"

/* Both warn of each such line, and return whether one changes the mode or level. */
bool overrides_of_system(struct mode asked);
bool overrides_of_units(struct mode asked);
