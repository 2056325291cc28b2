/* Reads a loaded object's table of exports. Unlike dlsym, this takes no lock and uses no TLS. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Whether the object has the GNU hash table that symbol_find needs. */
bool symbol_table_is_readable(const struct link_map *object);

/* The default version of what the object exports under this name, or NULL. */
const ElfW(Sym) * symbol_find(const struct link_map *object, const char *name);

bool symbol_is_imported(const struct link_map *object, const char *name);
