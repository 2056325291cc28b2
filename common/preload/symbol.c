#include "common/preload/symbol.h"

#include <stddef.h>
#include <stdint.h>

#define NOT_THE_DEFAULT_VERSION 0x8000

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[]; /* then the buckets, and a hash for each symbol */
};

/* The loader has made these addresses absolute, unless the dynamic section is read-only. */
static const void *table(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(address < object->l_addr ? address + object->l_addr : address);
    }
    return NULL;
}

/* The program may have a strcmp of its own, which could call a wrapper. */
static bool is_same(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

bool symbols_of(const struct link_map *object, struct symbols *symbols)
{
    *symbols = (struct symbols){.base = object->l_addr,
                                .index = table(object, DT_GNU_HASH),
                                .entries = table(object, DT_SYMTAB),
                                .versions = table(object, DT_VERSYM),
                                .names = table(object, DT_STRTAB)};
    bool loaded_below_its_base = object->l_addr > (uintptr_t)object->l_ld;
    return symbols->index && !loaded_below_its_base && symbols->index->bucket_count;
}

static bool is_export(const struct symbols *symbols, uint32_t number, const char *name)
{
    const ElfW(Sym) *entry = &symbols->entries[number];
    if (entry->st_shndx == SHN_UNDEF || !is_same(symbols->names + entry->st_name, name))
        return false;
    return !symbols->versions || !(symbols->versions[number] & NOT_THE_DEFAULT_VERSION);
}

const ElfW(Sym) * symbol_find(const struct symbols *symbols, const char *name)
{
    const struct gnu_hash *index = symbols->index;
    const uint32_t *buckets = (const uint32_t *)(index->filter + index->filter_words);
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    ElfW(Addr) filter = index->filter[hash / __ELF_NATIVE_CLASS & (index->filter_words - 1)];
    if (!(filter >> hash % __ELF_NATIVE_CLASS & 1))
        return NULL;

    for (uint32_t i = buckets[hash % index->bucket_count]; i; i++) {
        /* The lowest bit of an entry's hash marks the end of its bucket. */
        uint32_t entry_hash = buckets[index->bucket_count + i - index->first_symbol];
        if ((entry_hash | 1) == (hash | 1) && is_export(symbols, i, name))
            return &symbols->entries[i];
        if (entry_hash & 1)
            break;
    }
    return NULL;
}

/* The hash table leaves imports out, and they come first. */
bool symbol_is_imported(const struct symbols *symbols, const char *name)
{
    for (uint32_t i = 1; i < symbols->index->first_symbol; i++)
        if (is_same(symbols->names + symbols->entries[i].st_name, name))
            return true;
    return false;
}
