/* Telling whether anyone has changed a tree since its manifest was taken, or still may. */
#pragma once

#include <stdbool.h>

struct validation {
    int root;
    const char *label;
    int slot;
    const char *manifest;
    bool moved;          /* the root has been renamed since, which changes its times */
    const char *heading; /* said after the label and before the first path, if there is one */
};

/* When it returns false, the message names the paths, or says why it cannot be known. */
bool tree_is_unchanged(struct validation validation);
