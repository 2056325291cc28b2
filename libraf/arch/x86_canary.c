/* Finds where a function keeps its canary. It loads the value from the thread control block, and
 * its next instruction stores it at an offset from the stack pointer or the frame pointer.
 */
#include "libraf/arch/x86_canary.h"

#include "libraf/arch/arch.h"
#include "libraf/arch/x86_code.h"

#include <string.h>

#define SEGMENT_PREFIX (WORD == 8 ? 0x64 : 0x65) /* %fs or %gs */
#define LONGEST_READ 9
#define LONGEST_STORE 8
#define CODE_SAMPLE (1U << 20)

enum { OPCODE_STORE = 0x89, OPCODE_LOAD_EAX = 0xa1, REX_W = 0x48, REX_R = 4 };
enum { OPCODE_SUB = 0x2b, OPCODE_XOR = 0x33, OPCODE_COMPARE = 0x3b };
enum { BASE_SP = 4, BASE_FP = 5, INDEX_BYTE_SP = 0x24 };

typedef int32_t unaligned_int32 __attribute__((aligned(1), may_alias));

static unsigned register_of(uint8_t rex, uint8_t modrm)
{
    return (rex & REX_R ? 8U : 0) | (modrm >> 3 & 7U);
}

/* If this prefix begins a read of the canary, returns the next instruction and the register. */
static const uint8_t *after_canary_read(const uint8_t *code, unsigned *loaded)
{
#ifdef __x86_64__
    const uint8_t *address = code + 5; /* after %fs, REX, the opcode, ModR/M and SIB */
    bool is_absolute = (code[3] & 0xc7) == 4 && code[4] == 0x25;
    *loaded = register_of(code[1], code[3]);
#else
    bool is_short = code[1] == OPCODE_LOAD_EAX;
    const uint8_t *address = code + (is_short ? 2 : 3); /* after %gs, the opcode and ModR/M */
    bool is_absolute = is_short || (code[2] & 0xc7) == 5;
    *loaded = is_short ? 0 : register_of(0, code[2]);
#endif
    return is_absolute && *(const unaligned_int32 *)address == CANARY_OFFSET ? address + 4 : NULL;
}

/* Where in the frame the instruction stores that register, if it does. */
static struct cfi_address store_target(const uint8_t *code, unsigned loaded)
{
    struct cfi_address none = {.base = CFI_UNSUPPORTED};
    uint8_t rex = WORD == 8 ? *code++ : REX_W;
    if ((rex & ~REX_R) != REX_W || code[0] != OPCODE_STORE || register_of(rex, code[1]) != loaded)
        return none;
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    bool from_sp = base == BASE_SP && code[2] == INDEX_BYTE_SP;
    if (mode == 3 || !(from_sp || (base == BASE_FP && mode)))
        return none;
    const uint8_t *offset = code + 2 + from_sp;
    struct cfi_address target = {.base = from_sp ? CFI_SP : CFI_FP};
    if (mode)
        target.offset = mode == 1 ? (int8_t)*offset : *(const unaligned_int32 *)offset;
    return target;
}

/* Finds the next read of the canary from code->begin, and leaves that there. Returns CFI_NOT_SAVED
 * if there is none, and otherwise where the next instruction stores the canary. */
static struct cfi_address next_canary_read(struct span *code)
{
    for (; code->begin + LONGEST_READ + LONGEST_STORE <= code->end; code->begin++) {
        size_t size = span_size(*code) - (LONGEST_READ + LONGEST_STORE - 1);
        const uint8_t *at = memchr((const void *)code->begin, SEGMENT_PREFIX, size);
        if (!at)
            break;
        unsigned loaded;
        const uint8_t *next = after_canary_read(at, &loaded);
        code->begin = (uintptr_t)at;
        if (next)
            return store_target(next, loaded);
    }
    return (struct cfi_address){.base = CFI_NOT_SAVED};
}

/* Skips on to a read whose value is stored in the frame. Returns CFI_UNSUPPORTED if there are only
 * other reads. */
static struct cfi_address next_canary_store(struct span *code)
{
    struct cfi_address address, none = {.base = CFI_NOT_SAVED};
    for (; (address = next_canary_read(code)).base == CFI_UNSUPPORTED; code->begin++)
        none.base = CFI_UNSUPPORTED;
    return address.base == CFI_NOT_SAVED ? none : address;
}

/* gcc checks a canary with the instruction that reads it, and clang with the next one. */
static bool is_check(const uint8_t *read)
{
    unsigned loaded;
    size_t rex = WORD == 8;
    const uint8_t *next = after_canary_read(read, &loaded);
    uint8_t opcode = read[1 + rex];
    return next && (opcode == OPCODE_SUB || opcode == OPCODE_XOR || next[rex] == OPCODE_COMPARE);
}

/* The stack protector leaves its mark all over an object's code, so the start is enough. A function
 * that never returns stores a canary, but has no check and needs no handler. */
bool object_checks_canaries(const struct link_map *object)
{
    struct span code = code_of(object);
    if (span_size(code) > CODE_SAMPLE)
        code.end = code.begin + CODE_SAMPLE;
    for (; next_canary_read(&code).base != CFI_NOT_SAVED; code.begin++)
        if (is_check((const uint8_t *)code.begin))
            return true;
    return false;
}

struct cfi_address canary_address(struct span function)
{
    struct span code = function;
    struct cfi_address address = next_canary_store(&code);
    struct cfi then;
    if (address.base == CFI_SP && cfi_at(code.begin, &then) && then.row.cfa.base == CFI_SP)
        return (struct cfi_address){CFI_CFA, address.offset - then.row.cfa.offset, false};
    if (address.base != CFI_NOT_SAVED)
        return address;
    /* The cold part of a function has CFI of its own, which starts with the frame already made. */
    if (!cfi_at(function.begin, &then) || then.row.cfa.base != CFI_SP ||
        then.row.cfa.offset != WORD)
        address.base = CFI_UNSUPPORTED;
    return address;
}
