/* What the dynamic loader has loaded, read without dlsym, TLS or the heap. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* objects.c. The loader's list of objects. */

#define LIBC_NAME "libc.so.6"
#define LIBPTHREAD_NAME "libpthread.so.0"

/* The library that this code is in. Those before it, and from it to libc, are never unloaded, and
 * are searched in the order of their loading. NULL under dlmopen before glibc 2.35. */
const struct link_map *object_of_ours(void);

/* The first object in our list. NULL while dlclose is at work, since it unmaps an object before it
 * unlists it. In a child that was forked meanwhile, that is for ever. */
const struct link_map *objects_if_mapped(void);

/* The first object with this soname, or NULL. Only a constructor may look past libc. */
const struct link_map *object_named(const char *soname);

/* The address of what `object` exports under this name, or NULL. `object` may be NULL. */
void *object_symbol(const struct link_map *object, const char *name);

/* These two take the loader's lock, as dlclose may be unmapping what they read. */
const struct link_map *object_at(const void *address);
void *objects_symbol_after(const struct link_map *object, const char *name);

/* symbol.c. A loaded object's table of exports. Nothing here takes a lock. */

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
