/* Times, in seconds since 1970. */
#pragma once

#include <stdint.h>

#define NO_TIME INT64_C(-1)

/* Reads the traditional or RFC 3339 stamp that a syslog line starts with. Returns what follows it,
 * or NULL if there is none. */
char *stamp_of_line(char *line, int64_t *seconds);

/* What --since takes, or NO_TIME. */
int64_t stamp_of_argument(const char *text);

/* In local time. */
const char *stamp_text(int64_t seconds);
