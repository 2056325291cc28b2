/* Unlike pthread_cleanup_push, these also run when a signal handler jumps out with longjmp. */
#pragma once

#include <pthread.h>

void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *buffer, int run) __asm__("_pthread_cleanup_pop");
