/* Our entries in /etc/ld.so.preload. Every other byte of it belongs to someone else. */
#pragma once

#include "hardshim/host/libraries.h"

#define PRELOAD_FILE "/etc/ld.so.preload"

/* The libraries that a text of that file names, and then NULL. `text` may be NULL. */
const char **preload_list_entries(const char *text);

/* The guard that an entry names, in whatever directory; or GUARD_COUNT. */
enum library guard_named_by(const char *entry);

/* Whether the entry names a guard, even with the carriage return of a CRLF file after it. */
bool names_a_guard(const char *entry);

/* The file's text, with `libraries` as our only entries. They are paths separated by spaces. */
const char *preload_list_with(const char *libraries);

/* Writes the text of preload_list_with() to the file. */
void preload_enable(const char *libraries);

/* Returns whether there was an entry to remove. Needs no library. */
bool preload_disable(void);
