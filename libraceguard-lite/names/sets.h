/* Sets of keys from which nothing is ever evicted: whoever hands a program many names must not be
 * able to push one out. They take no lock, and keep errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum set {
    SET_READABLE,
    SET_WRITABLE,
    SET_OWN_LINKS,
    SET_OWN_DIRECTORIES,
    SET_GIVEN_AWAY,
    SET_RESTRICTED,
};

/* Returns false if there is no room. The set has then overflowed. */
bool set_add(enum set set, uint64_t key);

bool set_has(enum set set, uint64_t key);
bool set_is_empty(enum set set);
bool set_has_overflowed(enum set set);

/* A random number that stays the same for this process. */
uint64_t set_secret(void);
