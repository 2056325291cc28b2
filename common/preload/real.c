#include "common/preload/real.h"

#include "common/sys/libc.h"
#include "common/sys/loader.h"

#include <string.h>

/* layout.ld puts these around what DECLARE_REAL defines. */
extern struct real first_real[], end_of_reals[];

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
static void resolve(struct real *first, struct real *end)
{
    const struct link_map *libc = libc_link_map();
    struct symbols symbols;
    for (const struct link_map *object = first_to_search(libc);; object = object->l_next) {
        if (symbols_of(object, &symbols) && !symbols_soname_is(&symbols, LIBPTHREAD_NAME))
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
    const struct link_map *ours = object_of_ours();
    struct real real = {.name = name};
    resolve(&real, &real + 1);
    if (!real.function && ours)
        real.function = objects_symbol_after(ours, name);
    return real.function ? real.function : libc_stand_in(name);
}

/* A late search takes the loader's lock, so only forkpty is left to one: its libutil may be loaded
 * later. */
void real_start(void)
{
    libc_start();
    resolve(first_real, end_of_reals);
    for (struct real *real = first_real; real != end_of_reals; real++)
        if (!real->function && strcmp(real->name, "forkpty") != 0)
            real->function = resolve_now(real->name);
}

void *real_function(const struct real *real)
{
    void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);
    return function ? function : resolve_now(real->name);
}

/* libc's code lies between its base and its dynamic section. */
bool real_is_interposed(const void *function)
{
    const struct link_map *libc = libc_link_map();
    return (uintptr_t)function < libc->l_addr || (uintptr_t)function >= (uintptr_t)libc->l_ld;
}
