/* Reading our own files under /proc, with no allocation and lines of any length. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct proc_reader {
    int fd;
    char *buffer;
    size_t size, next, filled;
    bool failed; /* a read failed, so the end was not reached */
};

/* Returns a descriptor, or a negative number if the file is missing or is not the kernel's. */
int proc_open(const char *path);

/* Copies as much of the next line as fits. Returns false at the end, or after a failed read. */
bool proc_read_line(struct proc_reader *reader, char *line, size_t size);

/* Reads the digits at *text, and moves past them. */
uintptr_t proc_number(const char **text, unsigned base);

/* A number from /proc/self/status, such as "Threads:", or -1. */
long proc_status(const char *label);
