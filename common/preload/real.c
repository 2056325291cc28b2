#include "common/preload/real.h"

#include "common/preload/symbol.h"
#include "common/sys/sealed.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stddef.h>

/* layout.ld puts these around what DECLARE_REAL defines. */
extern struct real first_real[], end_of_reals[];

static SEALED uintptr_t libc_start, libc_end;

/* The string lies in libc itself, where a function's address might lie in a PLT. */
static struct dl_find_object find_libc(void)
{
    struct dl_find_object libc;
    if (_dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
        return (struct dl_find_object){0};
    return libc;
}

/* This library, if libc is loaded after it. The objects from there to libc are never unloaded, and
 * are searched in the order of their loading. */
static const struct link_map *find_ours(const struct link_map *libc)
{
    const struct link_map *object = libc;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_prev;
    return object;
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

static void resolve_in(const struct symbols *symbols, struct real *real)
{
    const ElfW(Sym) *symbol = symbol_find(symbols, real->name);
    if (symbol && ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        real->function = from_loader(real->name);
    else if (symbol)
        real->function = (void *)(symbols->base + symbol->st_value);
}

static void resolve(const struct link_map *libc, struct real *first, struct real *end)
{
    struct symbols symbols;
    for (const struct link_map *object = find_ours(libc); object && object != libc;) {
        object = object->l_next;
        if (!symbols_of(object, &symbols))
            break;
        for (struct real *real = first; real != end; real++)
            if (!real->function)
                resolve_in(&symbols, real);
    }
    for (struct real *real = first; real != end; real++)
        if (!real->function)
            real->function = from_loader(real->name);
}

void real_start(void)
{
    struct dl_find_object libc = find_libc();
    resolve(libc.dlfo_link_map, first_real, end_of_reals);
    libc_start = (uintptr_t)libc.dlfo_map_start;
    __atomic_store_n(&libc_end, (uintptr_t)libc.dlfo_map_end, __ATOMIC_RELEASE);
}

__attribute__((noinline)) static void *resolve_early(const char *name)
{
    struct real real = {.name = name};
    resolve(find_libc().dlfo_link_map, &real, &real + 1);
    return real.function;
}

void *real_function(const struct real *real)
{
    void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);
    if (function)
        return function;
    return resolve_early(real->name);
}

bool real_is_interposed(const void *function)
{
    if (__atomic_load_n(&libc_end, __ATOMIC_ACQUIRE))
        return (uintptr_t)function < libc_start || (uintptr_t)function >= libc_end;
    struct dl_find_object libc = find_libc();
    return function < libc.dlfo_map_start || function >= libc.dlfo_map_end;
}
