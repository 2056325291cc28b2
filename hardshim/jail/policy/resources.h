/* How much a jail may use. */
#pragma once

#include <stdint.h>

#define UNLIMITED UINT64_MAX

/* Each is 0 until it is set. */
struct resources {
    uint64_t scratch_bytes, milliseconds, processes;
};

/* Each returns NULL, or what is wrong with the text. */
const char *resources_set_scratch_size(struct resources *resources, const char *text);
const char *resources_set_timeout(struct resources *resources, const char *text);
const char *resources_set_processes(struct resources *resources, const char *text);

/* For each of the jail's four directories in memory. */
uint64_t resources_scratch_size(const struct resources *resources);
