/* Reading another process's memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns false, with errno, unless it has read all. */
bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size);
