/* Lines of the machine's config that make the race guard do other than 'enable' was asked. */
#pragma once

#include "hardshim/host/mode.h"

/* Warns of each such line, and returns whether one changes the mode or level. */
bool warn_of_config(struct mode asked, bool for_system);
