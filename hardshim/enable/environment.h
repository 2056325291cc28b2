/* What a service's own files do to LD_PRELOAD. */
#pragma once

#define DROP_IN_NAME "hardshim.conf"

/* Returns the value that LD_PRELOAD has where our drop-in applies, unquoted but with its %
 * specifiers, or "". Warns of every setting that would defeat the drop-in. */
const char *inherited_preload(const char *unit);
