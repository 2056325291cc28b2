#include "common/real.h"

#include "common/symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stddef.h>

/* The linker defines these around the section that DECLARE_REAL fills. */
extern struct real first_real[] __asm__("__start_hardshim_real") __attribute__((weak));
extern struct real end_of_reals[] __asm__("__stop_hardshim_real") __attribute__((weak));

static struct dl_find_object libc;

/* This library, if libc is loaded after it and we can read the tables of all up to there. Those
 * objects are never unloaded, and are searched in the order of their loading. */
static const struct link_map *ours;

/* Threads that meet here write the same values. */
static void survey(void)
{
    static bool done;
    /* The string lies in libc itself, where a function's address might lie in a PLT. */
    if (__atomic_load_n(&done, __ATOMIC_ACQUIRE) ||
        _dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
        return;
    const struct link_map *object = libc.dlfo_link_map;
    while (object && object->l_ld != _DYNAMIC)
        object = symbol_table_is_readable(object) ? object->l_prev : NULL;
    ours = object;
    __atomic_store_n(&done, true, __ATOMIC_RELEASE);
}

static void *from_tables(const char *name)
{
    survey();
    for (const struct link_map *object = ours; object && object != libc.dlfo_link_map;) {
        object = object->l_next;
        const ElfW(Sym) *symbol = symbol_find(object, name);
        if (symbol && ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            break;
        if (symbol)
            return (void *)(object->l_addr + symbol->st_value);
    }
    return NULL;
}

static void *from_loader(const char *name)
{
    int saved = errno;
    void *function = dlsym(RTLD_NEXT, name);
    /* A program can name libc ahead of us among its libraries. */
    if (!function)
        function = dlsym(RTLD_DEFAULT, name);
    errno = saved;
    return function;
}

void *real_resolve(struct real *real)
{
    void *function = from_tables(real->name);
    if (!function)
        function = from_loader(real->name);
    __atomic_store_n(&real->function, function, __ATOMIC_RELAXED);
    return function;
}

/* The one copy for callers that do not inline it. */
extern inline void *real_function(struct real *real);

void real_start(void)
{
    survey();
    for (struct real *real = first_real; !ours && real != end_of_reals; real++)
        real_function(real);
}

bool real_is_interposed(const void *function)
{
    return function < libc.dlfo_map_start || function >= libc.dlfo_map_end;
}
