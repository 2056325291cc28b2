#include "common/sys/symbol.h"

#include <stddef.h>
#include <sys/auxv.h>

#define NOT_THE_DEFAULT_VERSION 0x8000

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[]; /* then the buckets, and a hash for each symbol */
};

static uintptr_t value_of(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

/* The loader has made these addresses absolute, unless the dynamic section is read-only. */
static const void *table(const struct link_map *object, long tag)
{
    uintptr_t address = value_of(object, tag), dynamic = (uintptr_t)object->l_ld;
    bool loaded_below_its_base = object->l_addr > dynamic;
    bool is_relative = loaded_below_its_base ? address > dynamic : address < object->l_addr;
    return (const void *)(address && is_relative ? address + object->l_addr : address);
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
    if (symbols->index) {
        symbols->unindexed = symbols->index->first_symbol;
        return symbols->index->bucket_count;
    }
    const uint32_t *old_index = table(object, DT_HASH);
    symbols->unindexed = old_index ? old_index[1] : 0;
    return old_index;
}

bool symbols_soname_is(const struct link_map *object, const char *soname)
{
    uintptr_t offset = value_of(object, DT_SONAME);
    return offset && is_same((const char *)table(object, DT_STRTAB) + offset, soname);
}

static bool is_export(const struct symbols *symbols, uint32_t number, const char *name)
{
    const ElfW(Sym) *entry = &symbols->entries[number];
    if (entry->st_shndx == SHN_UNDEF || !is_same(symbols->names + entry->st_name, name))
        return false;
    return !symbols->versions || !(symbols->versions[number] & NOT_THE_DEFAULT_VERSION);
}

static const ElfW(Sym) * find_unindexed(const struct symbols *symbols, const char *name)
{
    for (uint32_t i = 1; i < symbols->unindexed; i++)
        if (is_export(symbols, i, name))
            return &symbols->entries[i];
    return NULL;
}

const ElfW(Sym) * symbol_find(const struct symbols *symbols, const char *name)
{
    const struct gnu_hash *index = symbols->index;
    if (!index)
        return find_unindexed(symbols, name);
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

void *symbol_address(const struct symbols *symbols, const char *name)
{
    const ElfW(Sym) *symbol = symbol_find(symbols, name);
    if (!symbol)
        return NULL;
    uintptr_t address = symbols->base + symbol->st_value;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return (void *)address;
}

/* The index leaves imports out. */
bool symbol_is_imported(const struct symbols *symbols, const char *name)
{
    for (uint32_t i = 1; i < symbols->unindexed; i++)
        if (symbols->entries[i].st_shndx == SHN_UNDEF &&
            is_same(symbols->names + symbols->entries[i].st_name, name))
            return true;
    return false;
}
