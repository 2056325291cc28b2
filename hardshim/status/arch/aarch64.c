/* The canary is __stack_chk_guard: the program's copy if it has one, otherwise the loader's.
 *
 * It is looked up in the process's memory, since an upgrade may have replaced the files. The
 * process controls those tables, so every walk is bounded. Nothing is stopped.
 */
#include "hardshim/status/arch/arch.h"
#include "hardshim/status/memory.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define NAME "__stack_chk_guard"
#define LONGEST_WALK 4096

#define READ(object, address, into) read_memory((object)->thread, address, into, sizeof *(into))

struct object {
    pid_t thread;
    uintptr_t headers, header_count;
    uintptr_t bias, dynamic;
    uintptr_t symbols, strings, gnu_hash, old_hash;
};

static int read_auxiliary_vector(struct object *program, struct object *loader)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/auxv", program->thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno;
    for (Elf64_auxv_t entry; fread(&entry, sizeof entry, 1, file) == 1;) {
        if (entry.a_type == AT_PHDR)
            program->headers = entry.a_un.a_val;
        if (entry.a_type == AT_PHNUM)
            program->header_count = entry.a_un.a_val;
        if (entry.a_type == AT_BASE)
            loader->bias = entry.a_un.a_val;
    }
    fclose(file);
    /* A static program has no loader, and a 32-bit one's vector has another layout. */
    return program->headers && loader->bias ? 0 : ENOTSUP;
}

static bool find_headers(struct object *loader)
{
    Elf64_Ehdr header;
    if (!READ(loader, loader->bias, &header))
        return false;
    loader->headers = loader->bias + header.e_phoff;
    loader->header_count = header.e_phnum;
    return true;
}

static bool find_dynamic(struct object *object)
{
    for (size_t i = 0; i < object->header_count && i < LONGEST_WALK; i++) {
        Elf64_Phdr header;
        if (!READ(object, object->headers + i * sizeof header, &header))
            return false;
        if (header.p_type == PT_PHDR)
            object->bias = object->headers - header.p_vaddr;
        if (header.p_type == PT_DYNAMIC)
            object->dynamic = header.p_vaddr;
    }
    return true;
}

static bool find_tables(struct object *object)
{
    if (!find_dynamic(object))
        return false;
    for (size_t i = 0; i < LONGEST_WALK; i++) {
        Elf64_Dyn entry;
        if (!READ(object, object->bias + object->dynamic + i * sizeof entry, &entry))
            return false;
        if (entry.d_tag == DT_NULL)
            break;
        /* glibc relocates these entries in place, and musl does not. */
        uintptr_t address = entry.d_un.d_ptr;
        if (address < object->bias)
            address += object->bias;
        if (entry.d_tag == DT_SYMTAB)
            object->symbols = address;
        if (entry.d_tag == DT_STRTAB)
            object->strings = address;
        if (entry.d_tag == DT_GNU_HASH)
            object->gnu_hash = address;
        if (entry.d_tag == DT_HASH)
            object->old_hash = address;
    }
    return true;
}

/* The functions below return the canary's address, or 0. */
static uintptr_t try_symbol(const struct object *object, uint32_t index)
{
    Elf64_Sym symbol;
    char name[sizeof NAME];
    bool found = READ(object, object->symbols + index * sizeof symbol, &symbol) &&
                 symbol.st_shndx != SHN_UNDEF &&
                 READ(object, object->strings + symbol.st_name, &name) &&
                 memcmp(name, NAME, sizeof NAME) == 0;
    return found ? object->bias + symbol.st_value : 0;
}

static uintptr_t by_gnu_hash(const struct object *object)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } table;
    uint32_t hash = 5381, index = 0, link = 0;
    for (const char *at = NAME; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    if (!READ(object, object->gnu_hash, &table) || !table.buckets)
        return 0;
    uintptr_t buckets = object->gnu_hash + sizeof table + table.filter_words * sizeof(uint64_t);
    uintptr_t chains = buckets + table.buckets * sizeof index;
    if (!READ(object, buckets + hash % table.buckets * sizeof index, &index) || !index)
        return 0;
    for (size_t i = 0; i < LONGEST_WALK && !(link & 1); i++, index++) {
        uintptr_t address = try_symbol(object, index);
        if (address || !READ(object, chains + (index - table.first_symbol) * sizeof link, &link))
            return address;
    }
    return 0;
}

static uintptr_t by_old_hash(const struct object *object)
{
    uint32_t hash = 0, count = 0, index = 0;
    for (const char *at = NAME; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uintptr_t buckets = object->old_hash + 2 * sizeof count;
    if (!READ(object, object->old_hash, &count) || !count ||
        !READ(object, buckets + hash % count * sizeof index, &index))
        return 0;
    for (size_t i = 0; i < LONGEST_WALK && index; i++) {
        uintptr_t address = try_symbol(object, index);
        if (address || !READ(object, buckets + ((size_t)count + index) * sizeof index, &index))
            return address;
    }
    return 0;
}

static uintptr_t look_up(const struct object *object)
{
    return object->gnu_hash ? by_gnu_hash(object) : by_old_hash(object);
}

int arch_locate_canary(pid_t thread, struct place *place)
{
    struct object program = {.thread = thread}, loader = {.thread = thread};
    int error = read_auxiliary_vector(&program, &loader);
    if (error)
        return error;
    if (!find_tables(&program) || !find_headers(&loader) || !find_tables(&loader))
        return errno;
    uintptr_t address = look_up(&program);
    if (!address)
        address = look_up(&loader);
    if (!address)
        return ENOTSUP;
    *place = (struct place){address, sizeof(uint64_t)};
    return 0;
}
