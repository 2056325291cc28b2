/* The list of shares that --learn will propose. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct line {
    const char *source, *target; /* they differ for a file of the caller's home */
    bool writable;
    const char *risk; /* why it is commented out, or NULL */
    size_t merged;    /* how many lines it stands for, or 0 */
};

struct lines {
    struct line *at;
    size_t count;
};

/* Fills in the risk. */
void lines_add(struct lines *lines, struct line line);

/* Sorts the lines, drops each that another covers, and replaces many in one directory by that. */
void lines_shorten(struct lines *lines);
