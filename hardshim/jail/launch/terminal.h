/* If the caller has a terminal, the jail gets a pseudo-terminal in its place, and the caller's
 * stays outside. An interactive jail gets every key; for any other, see shared_terminal.c. */
#pragma once

#include <stdbool.h>

/* Call before the fork. `may_stop` lets a jail in the background stop hardshim to ask for keys. */
void terminal_open(bool may_stop);

/* What is to be the jail's controlling terminal, or -1. The second function closes our copy. */
int terminal_for_jail(void);
void terminal_handed_over(void);

/* In the child: puts the new terminal on each standard descriptor that had the caller's. */
void terminal_enter(void);

/* In the parent: shows the jail's output, and then also passes every key on. */
void terminal_relay_output(void);
void terminal_relay_keys(void);

/* Passes the caller's window size on. Returns whether the jail has a terminal to tell of it. */
bool terminal_resize(void);

/* After a line of our own on standard error, which a raw terminal leaves open. */
void terminal_end_line(void);

/* Once the jail has ended: shows the rest of its output, and gives the terminal its modes back.
 * A Ctrl-C that ended it with `status` then reaches the caller's script too. */
void terminal_finish(int status);
