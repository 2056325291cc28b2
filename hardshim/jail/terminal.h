/* An interactive jail gets a pseudo-terminal in place of the caller's terminal, which stays
 * outside. Only the first function does anything for another jail. */
#pragma once

#include <stdbool.h>

/* Returns whether the jail is interactive. Call it before the fork. */
bool terminal_open(void);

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
