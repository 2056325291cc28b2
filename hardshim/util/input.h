/* Passing standard input to a child, through a pipe of its own. Given our pipe, a child could open
 * it for writing through /proc, and so feed whoever reads it next. */
#pragma once

#include <stdbool.h>

/* Each returns what the child is to have as standard input. The first replaces only a pipe, and the
 * second also a file or socket. */
int input_open(void);
int input_open_any(void);

/* For a child that will not exec: makes that its standard input, and closes our end. */
void input_adopt(void);

/* Starts passing data on, in a thread. It blocks SIGIO in the caller's, so fork first. */
void input_start(void);

/* Call in the same thread, once the child and its descendants are gone. Returns whether they have
 * read any data. The rest stays in our standard input, unless they have read over 1 MiB. */
bool input_finish(void);
