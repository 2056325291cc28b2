/* This thread's messages for the user, and the cause of its last failure. */
#pragma once

#include <stdbool.h>

struct messages {
    char lines[16384];
    int failure;
};

struct messages *thread_messages(void);
void message_clear(void);
const char *message_text(void);

/* Whether a list of paths should stop, so that the lines after it still fit. */
bool message_is_long(void);

/* Adds a line. Takes %m. */
__attribute__((format(printf, 1, 2))) void tell(const char *line, ...);

/* Adds a line, records `error` as the cause, and returns false. */
__attribute__((format(printf, 2, 3))) bool fail(int error, const char *line, ...);

/* Records EAGAIN, and returns false. That stands for a conflict, so fail() makes it EBUSY. */
bool fail_with_conflict(void);

/* The last cause recorded. Unlike errno, it outlasts the cleaning up. */
int last_failure(void);

/* A path as it may stand in a line: in quotes and escaped, unless it is a plain word. */
struct quoted_path {
    char text[1024];
};

struct quoted_path quoted_path(const char *directory, const char *path);
#define QUOTED(path) quoted_path(path, "").text
#define QUOTED_IN(directory, path) quoted_path(directory, path).text
