#include "common/symbol.h"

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

bool symbol_table_is_readable(const struct link_map *object)
{
    const struct gnu_hash *index = table(object, DT_GNU_HASH);
    bool loaded_below_its_base = object->l_addr > (uintptr_t)object->l_ld;
    return index && !loaded_below_its_base && index->bucket_count;
}

const ElfW(Sym) * symbol_find(const struct link_map *object, const char *name)
{
    const struct gnu_hash *index = table(object, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)(index->filter + index->filter_words);
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    ElfW(Addr) filter = index->filter[hash / __ELF_NATIVE_CLASS & (index->filter_words - 1)];
    if (!(filter >> hash % __ELF_NATIVE_CLASS & 1))
        return NULL;

    const ElfW(Sym) *symbols = table(object, DT_SYMTAB);
    const ElfW(Versym) *versions = table(object, DT_VERSYM);
    const char *names = table(object, DT_STRTAB);
    for (uint32_t i = buckets[hash % index->bucket_count]; i; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && is_same(names + symbols[i].st_name, name) &&
            !(versions && (versions[i] & NOT_THE_DEFAULT_VERSION)))
            return &symbols[i];
        bool ends_bucket = buckets[index->bucket_count + i - index->first_symbol] & 1;
        if (ends_bucket)
            break;
    }
    return NULL;
}

/* The hash table leaves imports out, and they come first. */
bool symbol_is_imported(const struct link_map *object, const char *name)
{
    const struct gnu_hash *index = table(object, DT_GNU_HASH);
    const ElfW(Sym) *symbols = table(object, DT_SYMTAB);
    const char *names = table(object, DT_STRTAB);
    for (uint32_t i = 1; i < index->first_symbol; i++)
        if (is_same(names + symbols[i].st_name, name))
            return true;
    return false;
}
