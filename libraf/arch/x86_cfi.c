/* The formats are those of the Linux Standard Base, "Exception Frames", and DWARF 4, section 6.4.
 * The tables are trusted like the code that they describe. Only what compilers and glibc emit for
 * x86 is understood; anything else makes the lookup fail.
 */
#include "libraf/arch/x86.h"

#ifdef __x86_64__
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16 };
#else
enum { REGISTER_SP = 4, REGISTER_FP = 5, REGISTER_PC = 8 };
#endif

/* clang-format off */
enum {
    CFA_NOP, CFA_ADVANCE_1 = 2, CFA_ADVANCE_2, CFA_ADVANCE_4, CFA_UNDEFINED = 7, CFA_REGISTER = 9,
    CFA_REMEMBER_STATE, CFA_RESTORE_STATE, CFA_DEF_CFA, CFA_DEF_CFA_REGISTER, CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION, CFA_EXPRESSION, CFA_OFFSET_EXTENDED_SF, CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0, /* with an operand in the low bits */
};
/* clang-format on */
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };
enum { ENCODING_4_BYTES = 3, ENCODING_PC_RELATIVE_4 = 0x1b };

#define SORTED_TABLE_HEADER 0x3b031b01 /* version 1, with 4-byte offsets from the header */
#define MAX_REMEMBERED_ROWS 4

typedef const uint8_t *cursor;

static uint32_t read_fixed(cursor *at, unsigned size)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint32_t) * (*at)++ << 8 * i;
    return value;
}

static intptr_t read_leb128(cursor *at, bool is_signed)
{
    uintptr_t value = 0, scale = 1;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value += (byte & 0x7fU) * scale;
        scale <<= 7;
    } while (byte & 0x80);
    return (intptr_t)(is_signed && byte & 0x40 ? value - scale : value);
}

/* The frame description entry (FDE) of the last function that starts at or below `pc`. */
static cursor find_fde(uintptr_t pc)
{
    const int32_t *index = code_at(pc).eh_frame_hdr;
    if (!index || index[0] != SORTED_TABLE_HEADER)
        return NULL;
    const struct {
        int32_t function, fde;
    } *table = (const void *)&index[3];
    size_t low = 0, high = (uint32_t)index[2];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index + (uintptr_t)table[middle].function <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (cursor)index + table[low - 1].fde : NULL;
}

static struct cfi_address from_register(intptr_t number, intptr_t offset)
{
    if (number != REGISTER_SP && number != REGISTER_FP)
        return (struct cfi_address){.base = CFI_UNSUPPORTED, .offset = offset};
    return (struct cfi_address){.base = number == REGISTER_SP ? CFI_SP : CFI_FP, .offset = offset};
}

static struct cfi_address read_offset(cursor *at, bool is_signed)
{
    return (struct cfi_address){CFI_CFA, -read_leb128(at, is_signed) * (intptr_t)WORD, false};
}

/* Signal frames and realigned frames use a register plus an offset, perhaps dereferenced. */
static struct cfi_address read_expression(cursor *at)
{
    intptr_t size = read_leb128(at, false);
    cursor code = *at, end = *at += size;
    intptr_t number = *code++ - OP_BREG0;
    struct cfi_address address = from_register(number, read_leb128(&code, true));
    address.indirect = code < end && *code == OP_DEREF;
    if (code + address.indirect != end)
        address.base = CFI_UNSUPPORTED;
    return address;
}

static void set_rule(struct cfi_row *row, intptr_t number, struct cfi_address address)
{
    if (number == REGISTER_FP)
        row->saved_fp = address;
    if (number == REGISTER_SP)
        row->saved_sp = address;
    if (number == REGISTER_PC)
        row->saved_pc = address;
    if (address.base == CFI_CFA && address.offset < row->lowest_saved)
        row->lowest_saved = address.offset;
}

/* Applies an instruction that changes one rule. Returns false for an unknown one. */
static bool apply(uint8_t opcode, cursor *at, struct cfi_row *row)
{
    if (opcode >= CFA_OFFSET) {
        struct cfi_address not_saved = {.base = CFI_NOT_SAVED};
        set_rule(row, opcode & 0x3f, opcode < CFA_RESTORE ? read_offset(at, false) : not_saved);
        return true;
    }
    if (opcode == CFA_DEF_CFA_EXPRESSION) {
        row->cfa = read_expression(at);
        return true;
    }
    intptr_t operand = read_leb128(at, false);
    switch (opcode) {
    case CFA_DEF_CFA:
        row->cfa = from_register(operand, read_leb128(at, false));
        return true;
    case CFA_DEF_CFA_REGISTER:
        row->cfa = from_register(operand, row->cfa.offset);
        return true;
    case CFA_DEF_CFA_OFFSET:
        row->cfa.offset = operand;
        return true;
    case CFA_EXPRESSION:
        set_rule(row, operand, read_expression(at));
        return true;
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(row, operand, read_offset(at, true));
        return true;
    case CFA_REGISTER:
        read_leb128(at, false);
        __attribute__((fallthrough));
    case CFA_UNDEFINED:
        set_rule(row, operand, (struct cfi_address){.base = CFI_UNSUPPORTED});
        return true;
    default:
        return opcode == CFA_GNU_ARGS_SIZE;
    }
}

/* Runs the instructions that describe the function's first `offset` + 1 bytes. */
static bool run(cursor at, cursor end, uintptr_t offset, struct cfi_row *row)
{
    struct cfi_row remembered[MAX_REMEMBERED_ROWS];
    size_t depth = 0;
    for (uintptr_t reached = 0; at < end && reached <= offset;) {
        uint8_t opcode = *at++;
        if ((opcode & 0xc0) == CFA_ADVANCE)
            reached += opcode & 0x3fU;
        else if (opcode >= CFA_ADVANCE_1 && opcode <= CFA_ADVANCE_4)
            reached += read_fixed(&at, 1U << (opcode - CFA_ADVANCE_1));
        else if (opcode == CFA_REMEMBER_STATE && depth < MAX_REMEMBERED_ROWS)
            remembered[depth++] = *row;
        else if (opcode == CFA_RESTORE_STATE && depth)
            *row = remembered[--depth];
        else if (opcode != CFA_NOP && !apply(opcode, &at, row))
            return false;
    }
    return true;
}

/* Reads a common information entry (CIE), which gives each of its functions' first row. */
static bool read_cie(cursor at, struct cfi *cfi)
{
    cursor end = at + 4, letters = at + 9;
    end += read_fixed(&at, 4);
    for (at = letters; *at++;)
        continue;
    if (*letters++ != 'z' || read_leb128(&at, false) != 1 ||
        read_leb128(&at, true) != -(intptr_t)WORD || *at++ != REGISTER_PC)
        return false;
    intptr_t data_size = read_leb128(&at, false);
    cursor instructions = at + data_size;
    bool is_pc_relative = false;
    for (; *letters; letters++) {
        uint8_t encoding = *letters == 'S' ? 0 : *at++;
        cfi->is_signal_frame |= *letters == 'S';
        is_pc_relative |= *letters == 'R' && encoding == ENCODING_PC_RELATIVE_4;
        if (*letters == 'P')
            at += (encoding & 7) == ENCODING_4_BYTES ? 4 : WORD;
    }
    return is_pc_relative && run(instructions, end, 0, &cfi->row);
}

bool cfi_at(uintptr_t pc, struct cfi *cfi)
{
    *cfi = (struct cfi){0};
    cursor fde = find_fde(pc), at = fde;
    if (!fde)
        return false;
    cursor end = fde + 4 + read_fixed(&at, 4);
    if (!read_cie(fde + 4 - read_fixed(&at, 4), cfi))
        return false;
    cfi->function.begin = (uintptr_t)fde + 8 + (uintptr_t)(int32_t)read_fixed(&at, 4);
    cfi->function.end = cfi->function.begin + read_fixed(&at, 4);
    intptr_t data_size = read_leb128(&at, false);
    return span_holds(cfi->function, pc) &&
           run(at + data_size, end, pc - cfi->function.begin, &cfi->row);
}
