/* What a service's own files do to the variables that our drop-in sets.
 *
 * systemd says which files count. It cannot say what is in them: it shows only the final
 * Environment=, in which our drop-in hides the service's own value, and no EnvironmentFile='s. */
#pragma once

#include "hardshim/host/mode.h"
#include "hardshim/host/systemd/systemctl.h"

/* The libraries that the service itself preloads, each followed by a space. */
const char *own_preload(struct unit service);

/* Whether one of its files sets LD_PRELOAD after our drop-in would. */
bool sets_preload_after_us(struct unit service);

/* Warns of each line that defeats the drop-in all the same. */
void warn_of_overriding_lines(struct unit service, unsigned guards, struct mode mode,
                              bool with_late_link);
