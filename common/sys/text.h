/* Building, matching and hashing strings, without the heap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A string in a fixed buffer. What does not fit is cut, and the result always ends in NUL. */
struct text {
    char *data;
    size_t size, length;
    bool cut;
};

struct text text_in(char *buffer, size_t size);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);

/* A number in decimal. As a temporary, `text` lasts until the end of the statement. */
struct digits {
    char text[24];
};
struct digits digits_of(uint64_t number);

/* Adds a log value in at most `limit` bytes: bare if it is one plain word, otherwise in quotes
 * with \", \\ and \xHH for every byte outside printable ASCII. Quotes are always closed. */
void text_add_value(struct text *text, const char *value, size_t limit);

/* Whether `value` is the lower-case `word`, apart from letter case and spaces around it. */
bool text_is_word(const char *value, const char *word);

/* glob.c. Matches bytes against `*`, `?`, `[a-z]`, `[!a-z]` and `\x`. A `*` also matches `/`.
 * fnmatch cannot serve: it allocates in a multibyte locale. */
bool glob_match(const char *pattern, const char *text);

/* hash.c. Hashes for the keys of what a process remembers. */

uint64_t hash_pair(uint64_t first, uint64_t second);

/* Without knowing `seed`, nobody can choose bytes that get the hash of others. */
uint64_t hash_bytes(uint64_t seed, const char *bytes, size_t length);

/* For where a chosen collision gains nothing. */
uint64_t hash_quickly(uint64_t seed, const char *bytes, size_t length);
