/* Our entries in /etc/ld.so.preload. Every other byte of it belongs to someone else. */
#pragma once

#include <stdbool.h>

/* Whether an entry of a preload list names one of the guards, under whatever prefix. */
bool names_a_guard(const char *entry);

/* The file's text, with `libraries` as our only entries. They are paths separated by spaces. */
const char *preload_list_with(const char *libraries);

/* Gives the file that text. */
void preload_enable(const char *libraries);

/* Prints how to take our entries out when no dynamic program can start. */
void preload_advise_recovery(void);

/* Returns whether there was an entry to remove. Needs no library. */
bool preload_disable(void);
