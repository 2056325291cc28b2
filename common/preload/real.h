/* Finding the function that a wrapper stands in front of.
 *
 *     DECLARE_REAL(mktemp);
 *     WRAPPER char *mktemp(char *template) { return REAL(mktemp)(template); }
 *
 * The constructor looks every function up, and the pointers are then sealed. A wrapper that runs
 * before that looks its own up at each call. Both read the loaded objects' tables, because dlsym
 * takes the loader's lock, resets dlerror() and calls free. REAL is never NULL: see
 * libc_stand_in().
 */
#pragma once

#include <stdbool.h>

#define WRAPPER __attribute__((visibility("default")))

struct real {
    void *function;
    const char *name;
};

void real_start(void);
void *real_function(const struct real *real);

/* Whether another preloaded library stands between us and libc's function, given by REAL. */
bool real_is_interposed(const void *function);

/* For a file in which libc's headers give the functions other symbols. */
#ifndef REAL_SYMBOL
#define REAL_SYMBOL(name) name
#endif

#define DECLARE_REAL(symbol)                                                                       \
    static struct real real_##symbol __attribute__((                                               \
        used, section(".sealed.real"), aligned(sizeof(void *)))) = {0, REAL_SYMBOL(#symbol)}

#define REAL(symbol) ((__typeof__(&(symbol)))real_function(&real_##symbol))
