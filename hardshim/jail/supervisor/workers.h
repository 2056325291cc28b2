/* The threads that take the program's calls and answer them. */
#pragma once

#include "hardshim/jail/supervisor/request.h"

/* Returns 0, -errno, CONTINUE_IN_KERNEL or ANSWERED. */
typedef int request_handler(struct request *request);

/* Gives each call that arrives on `source` to `handler`. Dies if no thread can be started. */
void workers_start(int source, request_handler *handler);

/* Call before anything that may wait, so that another thread serves the next call. */
void workers_may_block(struct request *request);

/* Waits for poll events on the call's socket. Returns 0; -ETIMEDOUT when the socket's `timeout`
 * option has run out since `*deadline` was 0; or -EINTR if the program no longer waits. */
int workers_await(struct request *request, short events, int timeout, int64_t *deadline);
