/* Finds where a function keeps its canary. It loads the value from the thread control block, and
 * its next instruction stores it at an offset from the stack pointer or the frame pointer.
 */
#include "libraf/arch/x86.h"

#include <string.h>

#define SEGMENT_PREFIX (WORD == 8 ? 0x64 : 0x65) /* %fs or %gs */
#define LONGEST_READ_AND_STORE 17
#define CODE_SAMPLE (1U << 20)

enum { OPCODE_STORE = 0x89, OPCODE_LOAD_EAX = 0xa1, REX_W = 0x48, REX_R = 4 };
enum { OPCODE_SUB = 0x2b, OPCODE_XOR = 0x33, OPCODE_COMPARE = 0x3b };
enum { BASE_SP = 4, BASE_FP = 5, INDEX_BYTE_SP = 0x24 };

typedef int32_t unaligned_int32 __attribute__((aligned(1), may_alias));

/* An instruction that reads the canary into a register, and the one after it. */
struct canary_read {
    const uint8_t *start, *next;
    unsigned loaded;
};

static unsigned register_of(uint8_t rex, uint8_t modrm)
{
    return (rex & REX_R ? 8U : 0) | (modrm >> 3 & 7U);
}

/* Whether this segment prefix begins a read of the canary. */
static bool decode_read(const uint8_t *code, struct canary_read *read)
{
#ifdef __x86_64__
    const uint8_t *address = code + 5; /* after %fs, REX, the opcode, ModR/M and SIB */
    bool is_absolute = (code[3] & 0xc7) == 4 && code[4] == 0x25;
    unsigned loaded = register_of(code[1], code[3]);
#else
    bool is_short = code[1] == OPCODE_LOAD_EAX;
    const uint8_t *address = code + (is_short ? 2 : 3); /* after %gs, the opcode and ModR/M */
    bool is_absolute = is_short || (code[2] & 0xc7) == 5;
    unsigned loaded = is_short ? 0 : register_of(0, code[2]);
#endif
    *read = (struct canary_read){code, address + 4, loaded};
    return is_absolute && *(const unaligned_int32 *)address == CANARY_OFFSET;
}

/* Finds the next read of the canary, and moves the start of `code` past its first byte. */
static bool next_read(struct span *code, struct canary_read *read)
{
    while (span_size(*code) >= LONGEST_READ_AND_STORE) {
        size_t size = span_size(*code) - (LONGEST_READ_AND_STORE - 1);
        const uint8_t *prefix = memchr((const void *)code->begin, SEGMENT_PREFIX, size);
        if (!prefix)
            break;
        code->begin = (uintptr_t)prefix + 1;
        if (decode_read(prefix, read))
            return true;
    }
    return false;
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

struct cfi_address canary_address(struct span function)
{
    struct canary_read read = {0};
    struct cfi then;
    bool reads_canary = false;
    for (struct span code = function; next_read(&code, &read); reads_canary = true) {
        struct cfi_address address = store_target(read.next, read.loaded);
        if (address.base == CFI_SP && cfi_at((uintptr_t)read.start, &then) &&
            then.row.cfa.base == CFI_SP)
            return (struct cfi_address){CFI_CFA, address.offset - then.row.cfa.offset, false};
        if (address.base != CFI_UNSUPPORTED)
            return address;
    }
    /* The cold part of a function has CFI of its own, which starts with the frame already made. */
    bool has_none = !reads_canary && cfi_at(function.begin, &then) && then.row.cfa.base == CFI_SP &&
                    then.row.cfa.offset == WORD;
    return (struct cfi_address){.base = has_none ? CFI_NOT_SAVED : CFI_UNSUPPORTED};
}

/* The stack protector leaves its mark all over an object's code, so the start is enough. A function
 * that never returns stores a canary, but has no check and needs no handler. */
bool object_checks_canaries(const struct link_map *object)
{
    struct span code = code_of(object);
    if (span_size(code) > CODE_SAMPLE)
        code.end = code.begin + CODE_SAMPLE;
    size_t rex = WORD == 8;
    for (struct canary_read read; next_read(&code, &read);) {
        /* gcc checks a canary with the instruction that reads it, and clang with the next one. */
        uint8_t opcode = read.start[1 + rex];
        if (opcode == OPCODE_SUB || opcode == OPCODE_XOR || read.next[rex] == OPCODE_COMPARE)
            return true;
    }
    return false;
}
