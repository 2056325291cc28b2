/* hardshim's end of the channel, on which it sends messages to the jail's first process. */
#pragma once

#include "hardshim/jail/init/channel.h"

/* Makes the channel. Returns the jail's end of it, or -1 with errno. */
int control_open(void);
void control_close(void);

/* Ends the jail, as our own end would. Any thread may call it. */
void control_end_jail(void);

/* These die on failure, unless the jail has gone: it has then said why. `terminal` may be -1. */
void control_send_text(int kind, const char *text);
void control_start(const struct start *start, int terminal);
void control_send_signal(int signal, bool to_group);

/* The jail first sends its mount namespace, and after control_start() the descriptor on which the
 * program's system calls arrive. Returns -1 if the jail could not be set up. */
int control_receive_descriptor(void);

/* A new socket in the jail's network, or -errno. Any thread may ask. */
int control_make_socket(int family, int type, int protocol);
