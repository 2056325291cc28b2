/* Which line of a service's own files sets a variable.
 *
 * systemd says which files count, but we must read them: it shows only the final Environment=, in
 * which our drop-in hides the service's own value, and nothing of an EnvironmentFile=. */
#pragma once

#include "hardshim/host/systemd/syntax.h"
#include "hardshim/host/systemd/systemctl.h"

/* The last Environment= line outside our drop-in that sets the variable, or clears them all. */
struct assignment own_assignment(struct unit service, const char *variable);

/* The line that gives the variable its final value, unless that line is ours. `our_file` is the
 * last name under which systemd reads our drop-in, or NULL if that does not set the variable. An
 * EnvironmentFile= overrides any Environment=. */
struct assignment deciding_line(struct unit service, const char *variable, const char *our_file);

/* Whether one of the service's drop-ins sets LD_PRELOAD, and sorts after ours. */
bool sets_preload_after_us(struct unit service);

/* Whether UnsetEnvironment= names LD_PRELOAD. */
bool unsets_preload(struct unit service);
