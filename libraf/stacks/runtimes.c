/* Finds loaded objects that keep frames where only a memory scan would find them.
 *
 * Reading the objects' symbols costs a child page faults. So one that finds nothing leaves a
 * fingerprint of the objects in the shared hints, and later children only compare that. */
#include "common/sys/loader.h"
#include "libraf/arch/arch.h"
#include "libraf/stacks/stacks.h"

#include <string.h>
#include <sys/auxv.h>

#define FNV_PRIME 0x100000001b3U

/* Names exported by code that switches stacks. */
static const char *const switchers[] = {
    "make_fcontext",        /* Boost.Context, and its many copies */
    "swoole_make_fcontext", /* Swoole's copy */
    "coro_transfer",        /* libcoro */
    "co_switch",            /* libco */
    "st_thread_create",     /* State Threads */
    "rb_fiber_new",         /* Ruby, which like all below copies frames into the heap */
    "PyInit__greenlet",     /* greenlet */
    "PyInit_greenlet",      /* greenlet before 1.0 */
    "rpython_startup_code", /* PyPy */
    "scm_init_guile",       /* Guile */
    "scm_dynthrow",         /* SCM */
    "co_alloc_sharestack",  /* Tencent's libco */
    "aco_share_stack_new",  /* libaco */
    NULL,
};

/* PHP and Perl's Coro export one of those too, but mappings.c sees each stack that they make. */
static const char *const stack_mappers[] = {"zend_fiber_switch_context", "boot_Coro__State", NULL};

/* MariaDB's client switches stacks in its non-blocking calls alone, which few of its users make. */
static const char *const switching_calls[] = {"mysql_real_connect_start", "mysql_real_query_start",
                                              NULL};

/* Boost.Context exports nothing from a program that links it statically. The name of the exception
 * with which it unwinds a coroutine is there even when the program is stripped. */
#define BOOST_TYPE_NAME "N5boost7context6detail13forced_unwindE"
extern void __gxx_personality_v0(void) __attribute__((weak, visibility("default")));

static const struct link_map *our_object, *libc_object;
static uintptr_t loader_base;

void runtimes_start(void)
{
    our_object = object_of_ours();
    libc_object = object_named(LIBC_NAME);
    loader_base = getauxval(AT_BASE);
}

static bool is_loader(const struct link_map *object)
{
    return loader_base && object->l_addr == loader_base;
}

/* The loader appends, so whatever was opened since we started comes after us. Its own name is
 * skipped because that lies on a page of the program's constants. */
static uintptr_t fingerprint(void)
{
    uint64_t hash = 1;
    for (const struct link_map *object = our_object; object; object = object->l_next) {
        hash = (hash ^ (uintptr_t)object->l_ld) * FNV_PRIME;
        for (const char *at = object->l_name; !is_loader(object) && at && *at; at++)
            hash = (hash ^ (unsigned char)*at) * FNV_PRIME;
    }
    return (uintptr_t)(hash ^ hash >> 32);
}

static bool exports_any(const struct symbols *symbols, const char *const *names)
{
    while (*names && !symbol_find(symbols, *names))
        names++;
    return *names;
}

static bool any_object_imports(const struct link_map *object, const char *const *names)
{
    struct symbols symbols;
    for (; object; object = object->l_next)
        for (size_t i = 0; symbols_of(object, &symbols) && names[i]; i++)
            if (symbol_is_imported(&symbols, names[i]))
                return true;
    return false;
}

/* An object with its own __stack_chk_fail, exported or hidden, would die of a missed frame without
 * telling us, so none may be missed. Julia has one, and can keep its tasks' frames in the heap.
 * Another copy of libraf does not count. */
static bool handles_failed_checks(const struct link_map *object, const struct symbols *symbols)
{
    if (symbol_find(symbols, "__stack_chk_fail"))
        return !symbol_find(symbols, "raf_fork");
    return !is_loader(object) && !symbol_is_imported(symbols, "__stack_chk_fail") &&
           object_checks_canaries(object);
}

static bool needs_memory_scan(const struct link_map *object, const struct link_map *program)
{
    struct symbols symbols;
    if (object == our_object || object == libc_object || !symbols_of(object, &symbols))
        return false;
    if (handles_failed_checks(object, &symbols))
        return true;
    if (exports_any(&symbols, switchers))
        return !exports_any(&symbols, stack_mappers);
    return exports_any(&symbols, switching_calls) && any_object_imports(program, switching_calls);
}

/* Constants lie in the segment of the unwind index, ahead of it. */
static bool has_static_boost(const struct link_map *program)
{
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    uintptr_t begin = 0, end = 0;
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == PT_GNU_EH_FRAME)
            end = headers[i].p_vaddr;
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == PT_LOAD && headers[i].p_vaddr <= end)
            begin = headers[i].p_vaddr;
    return begin < end && memmem((const void *)(program->l_addr + begin), end - begin,
                                 BOOST_TYPE_NAME, strlen(BOOST_TYPE_NAME));
}

static bool search_objects(void)
{
    const struct link_map *program = objects_if_mapped();
    if (!program)
        return true;
    for (const struct link_map *object = program; object; object = object->l_next)
        if (needs_memory_scan(object, program))
            return true;
    return __gxx_personality_v0 && has_static_boost(program);
}

bool runtimes_need_memory_scan(void)
{
    uintptr_t objects = fingerprint();
    if (!our_object || objects == hints.checked_objects)
        return false;
    if (search_objects())
        return true;
    if (shared_hints)
        shared_hints->checked_objects = objects;
    return false;
}
