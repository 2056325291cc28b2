/* Reads a loaded object's table of exports. Unlike dlsym, this takes no lock and uses no TLS. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct symbols {
    uintptr_t base;
    const struct gnu_hash *index;
    const ElfW(Sym) * entries;
    const ElfW(Versym) * versions; /* may be NULL */
    const char *names;
};

/* Returns false if the object lacks the GNU hash table that the others need. */
bool symbols_of(const struct link_map *object, struct symbols *symbols);

/* The default version of what the object exports under this name, or NULL. */
const ElfW(Sym) * symbol_find(const struct symbols *symbols, const char *name);

bool symbol_is_imported(const struct symbols *symbols, const char *name);
