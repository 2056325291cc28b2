/* hardshim's end of the channel, on which it gives orders to the jail's first process. */
#pragma once

#include "hardshim/jail/channel.h"

/* Makes the channel. Returns the jail's end of it, or -1 with errno. */
int orders_open(void);
void orders_close(void);

/* Ends the jail, as our own end would. Any thread may call it. */
void orders_end(void);

/* Both die on failure, unless the jail has gone: it has then said why. */
void order(struct message message, const void *data, size_t size);
void order_text(int kind, const char *text);

/* Waits for the answer to START. Returns the descriptor on which the prisoner's system calls
 * arrive, or -1 if the jail could not be set up. */
int orders_await_start(void);

/* A new socket in the jail's network, or -errno. Any thread may ask. */
int order_socket(int family, int type, int protocol);
