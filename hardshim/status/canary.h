/* Reading a stack canary from outside. The value is for comparing, and must never be shown. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Returns 0 or an errno. */
int canary_read(pid_t thread, uint64_t *canary);
