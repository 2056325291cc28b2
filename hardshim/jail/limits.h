/* How much a jail may use. */
#pragma once

#include <stdint.h>

#define UNLIMITED UINT64_MAX

/* Each is 0 until it is set. */
struct limits {
    uint64_t scratch_bytes, milliseconds, processes;
};

/* Each returns NULL, or what is wrong with the text. */
const char *limits_set_scratch_size(struct limits *limits, const char *text);
const char *limits_set_timeout(struct limits *limits, const char *text);
const char *limits_set_processes(struct limits *limits, const char *text);

/* For each of the jail's four directories in memory. */
uint64_t limits_scratch_size(const struct limits *limits);
