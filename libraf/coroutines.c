#include "libraf/coroutines.h"

#include "common/real.h"
#include "libraf/arch/arch.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <ucontext.h>

/* How the file names of libraries that switch stacks begin. They are kept with our data because
 * a child inherits those pages mapped, and would fault on constants. */
__attribute__((section(".data.rel.ro"))) static const char runtimes[][20] = {
    "libruby", "_greenlet.", "greenlet.", "libboost_context"};

/* A Ruby that is linked into the program has no file name to go by. */
extern void rb_fiber_new(void) __attribute__((weak, visibility("default")));

static bool seen;
static const struct link_map *our_object;
static uintptr_t loader_base;

DECLARE_REAL(makecontext);

void *before_makecontext(void)
{
    if (!__atomic_load_n(&seen, __ATOMIC_RELAXED))
        __atomic_store_n(&seen, true, __ATOMIC_RELAXED);
    return (void *)REAL(makecontext);
}

/* libc's string functions would cost each child a page fault. */
static bool starts_with(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return false;
    return true;
}

static bool is_runtime(const struct link_map *object)
{
    const char *name = object->l_name;
    for (const char *at = name; at && *at; at++)
        if (*at == '/')
            name = at + 1;
    for (size_t i = 0; name && i < sizeof runtimes / sizeof *runtimes; i++)
        if (starts_with(name, runtimes[i]))
            return true;
    return false;
}

void coroutines_start(void)
{
    struct dl_find_object found;
    if (_dl_find_object(&seen, &found) == 0)
        our_object = found.dlfo_link_map;
    loader_base = getauxval(AT_BASE);

    if (rb_fiber_new)
        seen = true;
    for (const struct link_map *object = our_object; object; object = object->l_prev)
        if (is_runtime(object))
            seen = true;
}

/* The loader appends, so whatever was opened since we started comes after us. Its own name is
 * skipped because that lies on a page of the program's constants. */
bool coroutines_possible(void)
{
    if (__atomic_load_n(&seen, __ATOMIC_RELAXED))
        return true;
    for (const struct link_map *object = our_object; object; object = object->l_next)
        if (object->l_addr != loader_base && is_runtime(object))
            return true;
    return false;
}

bool coroutines_known(void)
{
    return __libc_single_threaded ? coroutines_possible()
                                  : __atomic_load_n(&seen, __ATOMIC_RELAXED);
}
