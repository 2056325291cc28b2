#include "common/sys/loader.h"

#include <string.h>
#include <sys/auxv.h>

#define NOT_THE_DEFAULT_VERSION 0x8000

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[]; /* then the buckets, and a hash for each symbol */
};

/* The loader has made these addresses absolute, unless the dynamic section is read-only. */
static const void *table(const struct link_map *object, const ElfW(Dyn) * entry)
{
    uintptr_t address = entry->d_un.d_ptr, dynamic = (uintptr_t)object->l_ld;
    bool loaded_below_its_base = object->l_addr > dynamic;
    bool is_relative = loaded_below_its_base ? address > dynamic : address < object->l_addr;
    return (const void *)(is_relative ? address + object->l_addr : address);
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
    *symbols = (struct symbols){.base = object->l_addr};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_GNU_HASH)
            symbols->index = table(object, entry);
        else if (entry->d_tag == DT_HASH)
            symbols->old_index = table(object, entry);
        else if (entry->d_tag == DT_SYMTAB)
            symbols->entries = table(object, entry);
        else if (entry->d_tag == DT_VERSYM)
            symbols->versions = table(object, entry);
        else if (entry->d_tag == DT_STRTAB)
            symbols->names = table(object, entry);
        else if (entry->d_tag == DT_STRSZ)
            symbols->names_size = entry->d_un.d_val;
        else if (entry->d_tag == DT_SONAME)
            symbols->soname = entry->d_un.d_val;
    }
    if (symbols->index) {
        symbols->unindexed = symbols->index->first_symbol;
        return symbols->index->bucket_count;
    }
    symbols->unindexed = symbols->old_index ? symbols->old_index[1] : 0;
    return symbols->old_index;
}

bool symbols_soname_is(const struct symbols *symbols, const char *soname)
{
    return symbols->soname && is_same(symbols->names + symbols->soname, soname);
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

/* The index leaves imports out. Where it is empty, GNU ld does not record how many there are. */
bool symbol_is_imported(const struct symbols *symbols, const char *name)
{
    if (symbols->index && symbols->unindexed == 1)
        return memmem(symbols->names, symbols->names_size, name, strlen(name) + 1) &&
               !symbol_find(symbols, name);
    for (uint32_t i = 1; i < symbols->unindexed; i++)
        if (symbols->entries[i].st_shndx == SHN_UNDEF &&
            is_same(symbols->names + symbols->entries[i].st_name, name))
            return true;
    return false;
}
