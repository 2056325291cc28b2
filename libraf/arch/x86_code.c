#include "libraf/arch/x86_code.h"

#include "common/sys/objects.h"
#include "common/sys/symbol.h"

#include <sys/auxv.h>

#define FIRST_SEGMENT_BELOW 0x10000

static struct code read_headers(uintptr_t pc, uintptr_t base, const ElfW(Phdr) * headers,
                                size_t count)
{
    struct code code = {0};
    for (const ElfW(Phdr) *header = headers; header < headers + count; header++) {
        struct span segment = {base + header->p_vaddr, base + header->p_vaddr + header->p_memsz};
        if (header->p_type == PT_LOAD && header->p_flags & PF_X && span_holds(segment, pc))
            code.segment = segment;
        if (header->p_type == PT_GNU_EH_FRAME)
            code.eh_frame_hdr = (const int32_t *)segment.begin;
    }
    return code.segment.end ? code : (struct code){0};
}

/* A library's ELF header lies at its load address, unless it was linked for another address than
 * zero. Its symbol tables, which follow the header, show whether it was. */
static bool starts_with_header(const struct link_map *object)
{
    struct symbols symbols;
    return object->l_addr && symbols_of(object, &symbols) &&
           ((uintptr_t)symbols.index - object->l_addr < FIRST_SEGMENT_BELOW ||
            (uintptr_t)symbols.entries - object->l_addr < FIRST_SEGMENT_BELOW);
}

/* dl_iterate_phdr takes a lock that another thread may have held at the fork. */
struct code code_at(uintptr_t pc)
{
    const struct link_map *map = object_of_ours();
    if (!map)
        return (struct code){0};
    while (map->l_prev)
        map = map->l_prev;
    struct code code =
        read_headers(pc, map->l_addr, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    while (!code.segment.end && (map = map->l_next)) {
        /* Only the vDSO has code above its dynamic section. */
        bool may_hold_pc = pc >= map->l_addr && (pc < (uintptr_t)map->l_ld || map->l_addr == vdso);
        const ElfW(Ehdr) *elf = (const void *)map->l_addr;
        if (may_hold_pc && starts_with_header(map))
            code = read_headers(pc, map->l_addr, (const void *)(map->l_addr + elf->e_phoff),
                                elf->e_phnum);
    }
    return code;
}
