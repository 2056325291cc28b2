/* Delivering a finished line to where the `log` setting says. */
#pragma once

#include <stddef.h>

/* Notes which file fd 2 is, so that events never go into one that later takes its number. */
void sink_remember_stderr(void);

/* `line` ends in a newline. A line that cannot be written at once is lost. */
void sink_write(const char *line, size_t length);
