/* From a return address to the source code of the call. */
#pragma once

#include <stdint.h>

/* What is not known is NULL or 0. The strings last until the command exits. */
struct source {
    const char *function, *file;
    int line;
    uint64_t offset; /* from the start of the function */
};

/* `offset` is the return address less the load bias of `object`, a program or a library. */
struct source source_of(const char *object, uint64_t offset);
