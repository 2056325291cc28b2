#include "common/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

/* The linker defines these around the section that DECLARE_REAL fills. */
extern struct real first_real[] __asm__("__start_hardshim_real") __attribute__((weak));
extern struct real end_of_reals[] __asm__("__stop_hardshim_real") __attribute__((weak));

void *real_resolve(struct real *real)
{
    int saved = errno;
    void *function = dlsym(RTLD_NEXT, real->name);
    /* A program can name libc ahead of us among its libraries. */
    if (!function)
        function = dlsym(RTLD_DEFAULT, real->name);
    __atomic_store_n(&real->function, function, __ATOMIC_RELAXED);
    errno = saved;
    return function;
}

/* The one copy for callers that do not inline it. */
extern inline void *real_function(struct real *real);

void real_resolve_all(void)
{
    for (struct real *real = first_real; real != end_of_reals; real++)
        real_function(real);
}

bool real_is_interposed(const void *function)
{
    static void *libc_start, *libc_end;
    if (!__atomic_load_n(&libc_end, __ATOMIC_ACQUIRE)) {
        struct dl_find_object libc;
        /* The string lies in libc itself, where a function's address might lie in a PLT. */
        if (_dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
            return true;
        __atomic_store_n(&libc_start, libc.dlfo_map_start, __ATOMIC_RELAXED);
        __atomic_store_n(&libc_end, libc.dlfo_map_end, __ATOMIC_RELEASE);
    }
    return function < libc_start || function >= libc_end;
}
