/* Delivering a finished line to where the `log` setting says. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `line` ends in a newline. A line that cannot be written at once is lost, and gives false. */
bool sink_write(const char *line, size_t length);
