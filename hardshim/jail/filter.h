/* The prisoner's seccomp filter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Beside connect, which always does, the calls that go to the supervisor. */
struct supervised {
    bool binding; /* bind and listen */
    bool accepting;
};

/* Returns the size of the BPF program that it has put in `out`. Dies if it cannot. */
size_t filter_compile(struct supervised supervised, void *out, size_t size);
