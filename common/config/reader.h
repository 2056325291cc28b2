/* Splits a file's text into "[section]" and "key = value" lines, in place.
 *
 * It knows no keys, does no I/O and allocates nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONFIG_SIZE_LIMIT 65536
#define CONFIG_TOO_LARGE "the file is larger than 64 KiB"
#define CONFIG_HAS_NUL "the file holds NUL bytes, as UTF-16 does; save it as UTF-8"
#define CONFIG_LINE_LIMIT 8190

/* With room for one byte that shows a file to be too large, and for a NUL. */
#define CONFIG_BUFFER_SIZE (CONFIG_SIZE_LIMIT + 2)

enum config_kind {
    CONFIG_SECTION,
    CONFIG_PAIR,
    CONFIG_BAD_LINE,
    CONFIG_BAD_SECTION, /* the pairs that follow belong to no section, and not to the top */
    CONFIG_BAD_FILE,    /* comes in place of all the lines */
};

/* The strings lie in the text, and are NULL where they do not apply. */
struct config_line {
    enum config_kind kind;
    unsigned number;
    const char *name; /* of the section or key, in the letter case of the file */
    const char *value;
    const char *cause;
};

struct config_reader {
    char *unread;
    unsigned number;
    const char *failure;
};

/* `text` must have room for a NUL after its `length` bytes. */
struct config_reader config_reader_on(char *text, size_t length);

/* Gives the next line that is neither empty nor a comment. Returns false after the last. */
bool config_read(struct config_reader *reader, struct config_line *line);
