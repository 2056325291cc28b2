/* What a port must supply to find another process's canary. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct place {
    uintptr_t address;
    size_t size;
};

/* Returns 0 or an errno. */
int arch_locate_canary(pid_t thread, struct place *place);

/* Supplied to the port. Sets errno when it fails. */
bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size);
