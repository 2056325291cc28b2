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
#include <sys/param.h>

#define NAME "__stack_chk_guard"
#define MAX_ENTRIES 4096
#define MAX_SYMBOLS (1 << 18)
#define SMALLEST_PAGE 4096

#define READ(address, into) proc_read_memory(thread, address, into, sizeof *(into))

/* Returns the canary's address, or 0. The number of symbols is recorded nowhere, but what follows
 * them has no name in the string table. A large program has tens of thousands, so they are read a
 * page at a time, and only the names of small variables are fetched. */
static uintptr_t search_symbols(pid_t thread, uintptr_t bias, uintptr_t symbols, uintptr_t names,
                                size_t names_size)
{
    Elf64_Sym batch[SMALLEST_PAGE / sizeof(Elf64_Sym)];
    char name[sizeof NAME];
    for (size_t done = 0, count; done < MAX_SYMBOLS; done += count) {
        uintptr_t address = symbols + done * sizeof *batch;
        count = MAX(1, (SMALLEST_PAGE - address % SMALLEST_PAGE) / sizeof *batch);
        if (!proc_read_memory(thread, address, batch, count * sizeof *batch))
            return 0;
        for (const Elf64_Sym *symbol = batch; symbol < batch + count; symbol++) {
            if (symbol->st_name >= names_size)
                return 0;
            if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
                symbol->st_size <= sizeof(uint64_t) && READ(names + symbol->st_name, &name) &&
                memcmp(name, NAME, sizeof NAME) == 0)
                return symbol->st_shndx == SHN_UNDEF ? 0 : bias + symbol->st_value;
        }
    }
    return 0;
}

static uintptr_t search_dynamic_section(pid_t thread, uintptr_t bias, uintptr_t dynamic)
{
    uintptr_t values[DT_NUM] = {0};
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_ENTRIES && READ(dynamic + i * sizeof entry, &entry) && entry.d_tag;
         i++)
        if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
    /* glibc relocates these entries in place, and musl does not. */
    uintptr_t missing_bias = values[DT_SYMTAB] < bias ? bias : 0;
    return search_symbols(thread, bias, values[DT_SYMTAB] + missing_bias,
                          values[DT_STRTAB] + missing_bias, values[DT_STRSZ]);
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
    return search_dynamic_section(thread, bias, bias + dynamic);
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
