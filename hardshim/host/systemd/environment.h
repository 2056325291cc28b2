/* What a service's own files do to our drop-in's variables. */
#pragma once

#define DROP_IN_NAME "hardshim.conf"

/* Returns the value that LD_PRELOAD has where our drop-in applies, unquoted but with its %
 * specifiers, or "". Warns of every setting that would defeat the drop-in. */
const char *inherited_preload(const char *unit);

/* Gives those warnings for another variable that the drop-in sets. */
void warn_if_overridden(const char *unit, const char *variable);
