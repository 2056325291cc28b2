/* Services that start programs with a fresh environment, and so without a drop-in's LD_PRELOAD. */
#pragma once

/* What loses the preload under this unit, such as "jobs"; or NULL if it is not known to drop it.
 * `unit` is a full name, such as "cron.service". */
const char *launcher_children(const char *unit);
