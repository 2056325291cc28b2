/* Finding the function that a wrapper stands in front of.
 *
 *     DECLARE_REAL(mktemp);
 *     WRAPPER char *mktemp(char *template) { return REAL(mktemp)(template); }
 *
 * A function is looked up at its first call, in the loaded objects' own tables: dlsym takes the
 * loader's lock and resets dlerror(). Where the tables cannot be used, real_start() asks dlsym for
 * every function at load.
 */
#pragma once

#include <stdbool.h>

#define WRAPPER __attribute__((visibility("default")))

struct real {
    void *function;
    const char *name;
};

void *real_resolve(struct real *real);
void real_start(void);

/* Whether another preloaded library stands between us and libc's function, given by REAL. */
bool real_is_interposed(const void *function);

/* For a file in which libc's headers give the functions other symbols. */
#ifndef REAL_SYMBOL
#define REAL_SYMBOL(name) name
#endif

#define DECLARE_REAL(symbol)                                                                       \
    static struct real real_##symbol __attribute__((                                               \
        used, section("hardshim_real"), aligned(sizeof(void *)))) = {0, REAL_SYMBOL(#symbol)}

inline void *real_function(struct real *real)
{
    void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);
    return function ? function : real_resolve(real);
}

#define REAL(symbol) ((__typeof__(&(symbol)))real_function(&real_##symbol))
