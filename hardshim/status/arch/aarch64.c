/* The canary is __stack_chk_guard: the program's copy if it has one, otherwise the loader's.
 *
 * It is looked up in the process's memory, since an upgrade may have replaced the files. The
 * process controls those tables, so every walk is bounded. Nothing is stopped.
 */
#include "hardshim/status/arch/canary.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define NAME "__stack_chk_guard"
#define MAX_ENTRIES 4096
#define MAX_SYMBOLS (1 << 18)

#define READ(address, into) proc_read_memory(thread, address, into, sizeof *(into))

/* Looks through an object's dynamic symbols. Their number is recorded nowhere, but what follows
 * them has no name in the string table. Returns the canary's address, or 0. */
static uintptr_t search_symbols(pid_t thread, uintptr_t bias, uintptr_t dynamic)
{
    uintptr_t values[DT_NUM] = {0};
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_ENTRIES && READ(dynamic + i * sizeof entry, &entry) && entry.d_tag;
         i++)
        if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
    /* glibc relocates these entries in place, and musl does not. */
    uintptr_t missing_bias = values[DT_SYMTAB] < bias ? bias : 0;
    uintptr_t symbols = values[DT_SYMTAB] + missing_bias, names = values[DT_STRTAB] + missing_bias;

    Elf64_Sym symbol;
    char name[sizeof NAME];
    for (size_t i = 0; i < MAX_SYMBOLS; i++) {
        if (!READ(symbols + i * sizeof symbol, &symbol) || symbol.st_name >= values[DT_STRSZ])
            break;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && READ(names + symbol.st_name, &name) &&
            memcmp(name, NAME, sizeof NAME) == 0)
            return symbol.st_shndx == SHN_UNDEF ? 0 : bias + symbol.st_value;
    }
    return 0;
}

static uintptr_t search_object(pid_t thread, uintptr_t bias, uintptr_t headers, size_t count)
{
    uintptr_t dynamic = 0;
    Elf64_Phdr header;
    for (size_t i = 0; i < count && i < MAX_ENTRIES && READ(headers + i * sizeof header, &header);
         i++) {
        if (header.p_type == PT_PHDR)
            bias = headers - header.p_vaddr;
        if (header.p_type == PT_DYNAMIC)
            dynamic = header.p_vaddr;
    }
    return search_symbols(thread, bias, bias + dynamic);
}

bool read_canary(pid_t thread, uint64_t *canary)
{
    uintptr_t vector[AT_BASE + 1] = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/auxv", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (Elf64_auxv_t entry; fread(&entry, sizeof entry, 1, file) == 1;)
        if (entry.a_type <= AT_BASE)
            vector[entry.a_type] = entry.a_un.a_val;
    fclose(file);

    /* A static program has no loader, and a 32-bit one's vector has another layout. */
    Elf64_Ehdr loader;
    uintptr_t base = vector[AT_BASE];
    errno = ENOTSUP;
    if (!base || !READ(base, &loader))
        return false;
    uintptr_t address = search_object(thread, 0, vector[AT_PHDR], vector[AT_PHNUM]);
    if (!address)
        address = search_object(thread, base, base + loader.e_phoff, loader.e_phnum);
    errno = ENOTSUP;
    return address && READ(address, canary);
}
