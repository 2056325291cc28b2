/* systemd's quoting, and the KEY=VALUE lines of its files. */
#pragma once

struct assignment {
    char *value;       /* NULL if there is no such line */
    const char *path;  /* of the file */
    const char *place; /* "PATH:LINE" */
};

/* The lines of a file that set `key` in its proper section, and then one without a value. */
struct assignment *assignments_in(const char *path, const char *key);

/* The next word of a value, unquoted in place; or NULL. */
const char *next_word(char **rest);
