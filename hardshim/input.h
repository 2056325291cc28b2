/* A pipe on standard input. Through /proc a prisoner could open it for writing, and so feed
 * commands to the shell that reads it next. So the prisoner gets a pipe of its own. */
#pragma once

/* Returns what the prisoner is to have as standard input. */
int input_open(void);

/* Starts passing data on, in a thread. */
void input_start(void);

/* Call once the jail is empty. What the prisoner has not read stays in our standard input, unless
 * it has read over 1 MiB. */
void input_finish(void);
