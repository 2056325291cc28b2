/* Reading the doctored library's events. */
#pragma once

/* Gives the first run's created names their call stacks. Dies if the log shows that the library
 * never loaded, or could not stop the command. */
void log_read(const char *path);
