/* Reads a loaded object's table of exports. Unlike dlsym, this takes no lock and uses no TLS. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct symbols {
    uintptr_t base;
    const struct gnu_hash *index; /* may be NULL */
    uint32_t unindexed;           /* how many entries come before those of the index */
    const ElfW(Sym) * entries;
    const ElfW(Versym) * versions; /* may be NULL */
    const uint32_t *old_index;     /* DT_HASH, or NULL */
    const char *names;
    size_t names_size;
    size_t soname; /* its offset in `names`, or 0 */
};

/* Returns false if the object lacks a hash table, which alone says how many symbols it has. */
bool symbols_of(const struct link_map *object, struct symbols *symbols);

bool symbols_soname_is(const struct symbols *symbols, const char *soname);

/* The default version of what the object exports under this name, or NULL. */
const ElfW(Sym) * symbol_find(const struct symbols *symbols, const char *name);

/* Its address, or NULL. An indirect function is asked for its choice. */
void *symbol_address(const struct symbols *symbols, const char *name);

bool symbol_is_imported(const struct symbols *symbols, const char *name);
