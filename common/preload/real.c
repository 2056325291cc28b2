#include "common/preload/real.h"

#include "common/sys/libc.h"
#include "common/sys/objects.h"
#include "common/sys/sealed.h"
#include "common/sys/symbol.h"

#include <stddef.h>
#include <string.h>

/* layout.ld puts these around what DECLARE_REAL defines. */
extern struct real first_real[], end_of_reals[];

static SEALED uintptr_t libc_begin, libc_end;

/* The object after us; or libc, which a program can name ahead of us among its libraries. */
static const struct link_map *first_to_search(const struct link_map *libc)
{
    const struct link_map *ours = object_of_ours();
    for (const struct link_map *object = libc; object; object = object->l_prev)
        if (object == ours)
            return ours->l_next;
    return libc;
}

/* libpthread's open, wait and connect are the same as libc's, and must not count as a preload's. */
static void resolve(const struct link_map *libc, struct real *first, struct real *end)
{
    struct symbols symbols;
    for (const struct link_map *object = first_to_search(libc);; object = object->l_next) {
        if (!symbols_soname_is(object, LIBPTHREAD_NAME) && symbols_of(object, &symbols))
            for (struct real *real = first; real != end; real++)
                if (!real->function)
                    real->function = symbol_address(&symbols, real->name);
        if (object == libc)
            return;
    }
}

/* What libc lacks may be in a library that can come and go, such as libutil. */
__attribute__((noinline)) static void *resolve_now(const char *name)
{
    const struct link_map *libc = object_named(LIBC_NAME), *ours = object_of_ours();
    struct real real = {.name = name};
    resolve(libc, &real, &real + 1);
    if (!real.function && ours)
        real.function = objects_symbol_after(ours, name);
    return real.function ? real.function : libc_stand_in(name);
}

/* libc's code lies between its base and its dynamic section. A late search takes the loader's lock,
 * so only forkpty is left to one: its libutil may be loaded later. */
void real_start(void)
{
    const struct link_map *libc = object_named(LIBC_NAME);
    libc_start();
    resolve(libc, first_real, end_of_reals);
    for (struct real *real = first_real; real != end_of_reals; real++)
        if (!real->function && strcmp(real->name, "forkpty") != 0)
            real->function = resolve_now(real->name);
    libc_begin = libc->l_addr;
    __atomic_store_n(&libc_end, (uintptr_t)libc->l_ld, __ATOMIC_RELEASE);
}

void *real_function(const struct real *real)
{
    void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);
    if (function)
        return function;
    return resolve_now(real->name);
}

bool real_is_interposed(const void *function)
{
    if (__atomic_load_n(&libc_end, __ATOMIC_ACQUIRE))
        return (uintptr_t)function < libc_begin || (uintptr_t)function >= libc_end;
    const struct link_map *libc = object_named(LIBC_NAME);
    return (uintptr_t)function < libc->l_addr || (uintptr_t)function >= (uintptr_t)libc->l_ld;
}
