/* This thread's messages for the user. Everything here but fail() keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void message_clear(void);
const char *message_text(void);

/* Drops the lines that were added since the text had this length. */
void message_cut(size_t length);

/* Adds a line. Takes %m. */
__attribute__((format(printf, 1, 2))) void tell(const char *line, ...);

/* Adds a line, sets errno and returns false. EAGAIN stands for a conflict, so it becomes EBUSY. */
__attribute__((format(printf, 2, 3))) bool fail(int error, const char *line, ...);

/* Whether a list of paths should stop, so that the lines after it still fit. */
bool message_is_long(void);

/* A path as it may stand in a line: in quotes and escaped, unless it is a plain word. */
struct quoted_path {
    char text[1024];
};

struct quoted_path quoted_path(const char *directory, const char *path);
#define QUOTED(path) quoted_path(path, "").text
#define QUOTED_IN(directory, path) quoted_path(directory, path).text
