/* Reading "[section]" and "key = value" lines from a file, in a buffer of the caller's.
 *
 * It knows no keys, allocates nothing, logs nothing and keeps errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONFIG_SIZE_LIMIT 65536
#define CONFIG_TOO_LARGE "the file is larger than 64 KiB"

enum config_kind {
    CONFIG_SECTION,
    CONFIG_PAIR,
    CONFIG_BAD_LINE,
    CONFIG_BAD_SECTION, /* the pairs that follow belong to no section, and not to the top */
    CONFIG_BAD_FILE,    /* always the last; the lines before it do not count either */
};

/* The strings last until the next call, and are NULL where they do not apply. */
struct config_line {
    enum config_kind kind;
    unsigned number;
    const char *name; /* of the section or key, in the letter case of the file */
    const char *value;
    const char *cause;
};

struct config_reader {
    int fd;
    char *buffer;
    size_t size, start, end, offset;
    unsigned number;
    bool after_cr, in_long_line, at_end;
    const char *failure;
};

/* Starts at the top of the file, wherever `fd` stands. A line must be shorter than `size` - 1. */
struct config_reader config_reader_on(int fd, char *buffer, size_t size);

/* Gives the next line that is neither empty nor a comment. Returns false after the last. */
bool config_read(struct config_reader *reader, struct config_line *line);
