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
