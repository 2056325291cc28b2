/* The files in /etc/hardshim.conf.d. */
#pragma once

#define CONFIG_DIRECTORY "/etc/hardshim.conf.d"

/* Hands over the path of each *.conf that is not hidden, in byte order, with no descriptor open
 * meanwhile. Returns NULL, or why none of them counts. */
const char *config_directory_each(void (*visit)(const char *path, void *context), void *context);
