#include "common/sys/loader.h"

#include <stddef.h>

/* Weak, so that the loader does not become a needed library. */
#pragma weak _r_debug

/* From version 2, the record of each of dlmopen's namespaces leads to the next one. */
struct namespace_record {
    struct r_debug debug;
    const struct namespace_record *next;
};

static const struct link_map *with_dynamic_section(const void *section)
{
    const struct namespace_record *space = (const void *)&_r_debug;
    __asm__("" : "+r"(space)); /* the header declares only the first part */
    for (; space; space = space->debug.r_version >= 2 ? space->next : NULL)
        for (const struct link_map *object = space->debug.r_map; object; object = object->l_next)
            if (object->l_ld == section)
                return object;
    return NULL;
}

const struct link_map *object_of_ours(void)
{
    return with_dynamic_section(_DYNAMIC);
}

/* A program that uses _r_debug itself has a stale copy of it. DT_DEBUG leads to the loader's. */
const struct link_map *objects_if_mapped(void)
{
    const struct link_map *first = object_of_ours();
    while (first && first->l_prev)
        first = first->l_prev;
    for (const ElfW(Dyn) *entry = first ? first->l_ld : NULL; entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return ((const struct r_debug *)entry->d_un.d_ptr)->r_state == RT_DELETE ? NULL : first;
    return first;
}

const struct link_map *object_named(const char *soname)
{
    const struct link_map *object = object_of_ours();
    if (!object)
        object = _r_debug.r_map;
    while (object->l_prev)
        object = object->l_prev;
    for (struct symbols symbols; object; object = object->l_next)
        if (symbols_of(object, &symbols) && symbols_soname_is(&symbols, soname))
            break;
    return object;
}

void *object_symbol(const struct link_map *object, const char *name)
{
    struct symbols symbols;
    return object && symbols_of(object, &symbols) ? symbol_address(&symbols, name) : NULL;
}

struct search {
    const void *wanted;
    const struct link_map *object;
    void *found;
};

static int note_if_it_holds(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;
    uintptr_t address = (uintptr_t)search->wanted - info->dlpi_addr, dynamic = 0;
    bool holds = false;
    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        holds |= segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = info->dlpi_addr + segment->p_vaddr;
    }
    if (holds)
        search->object = with_dynamic_section((const void *)dynamic);
    return holds;
}

const struct link_map *object_at(const void *address)
{
    struct search search = {.wanted = address};
    dl_iterate_phdr(note_if_it_holds, &search);
    return search.object;
}

/* dl_iterate_phdr is called only for its lock. */
static int search_onward(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;
    (void)info, (void)size;
    for (const struct link_map *at = search->object->l_next; at && !search->found; at = at->l_next)
        search->found = object_symbol(at, search->wanted);
    return true;
}

void *objects_symbol_after(const struct link_map *object, const char *name)
{
    struct search search = {.wanted = name, .object = object};
    dl_iterate_phdr(search_onward, &search);
    return search.found;
}
