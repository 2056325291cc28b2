/* A file's contents, in memory that nobody can change any more. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct image {
    int fd; /* helper programs inherit it */
    const char *bytes;
    size_t size;
};

/* Copies an open file; `path` is for messages. */
struct image image_read(int fd, const char *path);

/* The same in two steps, so that a helper program can edit the draft. */
int image_draft(int fd, const char *path);
struct image image_seal(int draft);

bool image_equals(struct image one, struct image other);

/* Returns false, with errno, if it cannot write everything. */
bool image_write(struct image image, int fd);
