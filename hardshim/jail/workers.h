/* The threads that take the prisoner's calls and answer them. */
#pragma once

#include "hardshim/jail/call.h"

/* Returns 0, -errno, LET_THE_KERNEL or ANSWERED. */
typedef int call_handler(struct call *call);

/* Gives each call that arrives on `source` to `handler`. Dies if no thread can be started. */
void workers_start(int source, call_handler *handler);

/* Call before anything that may wait, so that another thread serves the next call. */
void workers_may_block(struct call *call);

/* Waits for poll events on the call's socket. Returns 0; -ETIMEDOUT when the socket's `timeout`
 * option has run out since `*deadline` was 0; or -EINTR if the prisoner no longer waits. */
int workers_await(struct call *call, short events, int timeout, int64_t *deadline);
