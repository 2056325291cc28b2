/* Maps from text to a pointer. Like their keys, they last until the command exits. */
#pragma once

struct table {
    void *root;
};

/* NULL if the key has no value. */
void *table_get(const struct table *table, const char *key);
void table_set(struct table *table, const char *key, const void *value);

/* A lasting copy, which all equal texts share. */
const char *interned(const char *text);

/* Lasts until the next call. */
const char *pid_key(int pid);
