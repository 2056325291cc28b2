/* The loader's list of objects. Nothing here uses dlsym, TLS or the heap. */
#pragma once

#include <link.h>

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
