#include "common/sys/loader.h"
#include "libraf/arch/x86.h"

#include <sys/auxv.h>

#define PAGE 4096UL
#define LONGEST_CALL 7

struct headers {
    const ElfW(Phdr) * begin, *end;
};

/* A library's ELF header lies at its load address, unless it was linked for another address than
 * zero. A symbol table on that page shows that the page is mapped. */
static struct headers headers_of(const struct link_map *object)
{
    if (!object->l_prev) {
        const ElfW(Phdr) *first = (const void *)getauxval(AT_PHDR);
        return (struct headers){first, first + getauxval(AT_PHNUM)};
    }
    struct symbols symbols;
    if (!object->l_addr || !symbols_of(object, &symbols) ||
        ((uintptr_t)symbols.index - object->l_addr >= PAGE &&
         (uintptr_t)symbols.old_index - object->l_addr >= PAGE &&
         (uintptr_t)symbols.entries - object->l_addr >= PAGE))
        return (struct headers){0};
    /* patchelf can move the program headers to where the file's offsets are not addresses. */
    const ElfW(Ehdr) *elf = (const void *)object->l_addr;
    if (elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) > PAGE)
        return (struct headers){0};
    const ElfW(Phdr) *first = (const void *)(object->l_addr + elf->e_phoff);
    return (struct headers){first, first + elf->e_phnum};
}

/* The object's first readable code that ends above `pc`. */
static struct code code_from(const struct link_map *object, uintptr_t pc)
{
    struct code code = {0};
    struct headers headers = headers_of(object);
    for (const ElfW(Phdr) *header = headers.begin; header != headers.end; header++) {
        uintptr_t begin = object->l_addr + header->p_vaddr, end = begin + header->p_memsz;
        bool is_code =
            header->p_type == PT_LOAD && header->p_flags & PF_X && header->p_flags & PF_R;
        if (is_code && pc < end && !code.segment.end)
            code.segment = (struct span){begin, end};
        if (header->p_type == PT_GNU_EH_FRAME)
            code.eh_frame_hdr = (const int32_t *)begin;
    }
    return code;
}

struct span code_of(const struct link_map *object)
{
    return code_from(object, 0).segment;
}

/* dl_iterate_phdr takes a lock that another thread may have held at the fork. */
struct code code_at(uintptr_t pc)
{
    if (pc < PAGE)
        return (struct code){0};
    for (const struct link_map *object = objects_if_mapped(); object; object = object->l_next) {
        /* Only the vDSO, which is small, has code above its dynamic section. */
        if (object->l_prev && (pc < object->l_addr || pc > (uintptr_t)object->l_ld + 4 * PAGE))
            continue;
        struct code code = code_from(object, pc);
        if (span_holds(code.segment, pc))
            return code;
    }
    return (struct code){0};
}

#ifdef __i386__
/* A direct call is E8 and four bytes. An indirect one is FF /2, and two to seven bytes long. */
bool is_return_address(uintptr_t value)
{
    if (!span_holds(code_at(value).segment, value - LONGEST_CALL))
        return false;
    const uint8_t *after = (const uint8_t *)value;
    for (const uint8_t *at = after - LONGEST_CALL; at < after - 1; at++)
        if (at[0] == 0xff && (at[1] & 0x38) == 0x10)
            return true;
    return after[-5] == 0xe8;
}
#endif
