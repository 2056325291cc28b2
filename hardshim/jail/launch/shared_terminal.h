/* Relaying the terminal of a jail that is part of a pipeline, or runs in the background. */
#pragma once

#include <stdbool.h>

struct shared_terminal {
    int master, slave;  /* of the jail's pseudo-terminal */
    int tty;            /* the caller's terminal */
    bool is_stdin;      /* the jail has the terminal as standard input */
    bool may_stop;      /* hardshim may be stopped until it is in the foreground */
    int jail_has_ended; /* an eventfd */
};

/* Sets the pseudo-terminal up. Returns false, with errno, on failure. */
bool shared_terminal_prepare(const struct shared_terminal *terminal);

/* A thread's function. It ends once the jail has, and all its output is shown. */
void *shared_terminal_relay(void *terminal);

/* Writes all of `data`, unless the terminal has gone. */
void terminal_write(int fd, const char *data, long size);
