/* Finds the loaded code at an address, with no lock and no system call. */
#pragma once

#include "libraf/span.h"

#include <link.h>

struct code {
    struct span segment;         /* empty if no loaded object has code there */
    const int32_t *eh_frame_hdr; /* the index of the object's unwind tables, or NULL */
};

struct code code_at(uintptr_t pc);

/* The object's first segment of code. */
struct span code_of(const struct link_map *object);
