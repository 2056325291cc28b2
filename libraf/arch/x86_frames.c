/* Finds a frame's canary on both x86 processors. The CFI gives the frame's bounds and its function.
 * A function that has a canary loads it from the thread control block, and its next instruction
 * stores it at an offset from the stack pointer or the frame pointer.
 */
#include "libraf/arch/arch.h"
#include "libraf/arch/x86_cfi.h"
#include "libraf/arch/x86_code.h"

#include <string.h>

/* The kernel saves the general registers within this many bytes of a signal frame's start. */
#define SIGNAL_REGISTERS (60 * WORD)

#define SEGMENT_PREFIX (WORD == 8 ? 0x64 : 0x65) /* %fs or %gs */
#define LONGEST_READ 9

enum { OPCODE_STORE = 0x89, OPCODE_LOAD_EAX = 0xa1, REX_W = 0x48, REX_R = 4 };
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

/* CFI_NOT_SAVED means that the function never reads the canary. */
static struct cfi_address canary_address(struct span function)
{
    struct cfi_address address = {.base = CFI_NOT_SAVED};
    struct cfi then;
    const uint8_t *at = (const uint8_t *)function.begin;
    for (; (at = memchr(at, SEGMENT_PREFIX, function.end - (uintptr_t)at)); at++) {
        unsigned loaded;
        if (function.end - (uintptr_t)at <= LONGEST_READ)
            break;
        const uint8_t *next = after_canary_read(at, &loaded);
        if (!next)
            continue;
        address = store_target(next, loaded);
        if (address.base == CFI_SP && cfi_at((uintptr_t)at, &then) && then.row.cfa.base == CFI_SP)
            return (struct cfi_address){CFI_CFA, address.offset - then.row.cfa.offset, false};
        if (address.base != CFI_UNSUPPORTED)
            return address;
    }
    /* The cold part of a function has CFI of its own, which starts with the frame already made. */
    if (!cfi_at(function.begin, &then) || then.row.cfa.base != CFI_SP ||
        then.row.cfa.offset != WORD)
        address.base = CFI_UNSUPPORTED;
    return address;
}

/* Returns zero if the address is unknown or not on the stack. */
static uintptr_t locate(struct cfi_address address, const struct frame *frame, uintptr_t cfa,
                        struct span stack)
{
    const uintptr_t bases[] = {[CFI_CFA] = cfa, [CFI_SP] = frame->sp, [CFI_FP] = frame->fp};
    uintptr_t at = bases[address.base] + (uintptr_t)address.offset;
    if (address.indirect)
        at = span_holds(stack, at) ? *(const uintptr_t *)at : 0;
    return address.base >= CFI_CFA && at % WORD == 0 && span_holds(stack, at) ? at : 0;
}

static struct frame_layout layout_of(const struct frame *frame, const struct cfi *cfi,
                                     uintptr_t cfa)
{
    struct span whole = {frame->sp, cfa};
    if (cfi->is_signal_frame && span_size(whole) >= SIGNAL_REGISTERS)
        return (struct frame_layout){.canaries = {frame->sp, frame->sp + SIGNAL_REGISTERS}};
    /* A repair that a signal interrupted holds the canary in its variables. */
    if (frame->above_signal_frame && span_holds(code_at(frame->pc).segment, (uintptr_t)layout_of))
        return (struct frame_layout){.canaries = whole};
    struct cfi_address address = canary_address(cfi->function);
    uintptr_t slot = locate(address, frame, cfa, whole);
    struct span registers = {cfa + (uintptr_t)cfi->row.lowest_saved, cfa};
    if (!span_holds(whole, registers.begin))
        registers = whole;
    /* A signal may have come before the frame was made, or after it was taken down. */
    if (address.base == CFI_NOT_SAVED || (!slot && frame->interrupted && address.base >= CFI_CFA))
        return (struct frame_layout){.registers = registers};
    /* In a realigned frame the stack pointer may have moved since the store. */
    if (slot && address.base == CFI_SP &&
        (canary_find(slot, cfa) != slot || canary_find(slot + WORD, cfa) != cfa))
        slot = 0;
    if (!slot)
        return (struct frame_layout){.unknown = whole};
    return (struct frame_layout){.canaries = {slot, slot + WORD}, .registers = registers};
}

bool frame_unwind(struct frame *frame, uintptr_t stack_end, struct frame_layout *layout)
{
    struct cfi cfi;
    /* A return address may lie just past the end of its function, but a signal handler's is the
     * first instruction of one. */
    if (!(cfi_at(frame->pc, &cfi) && cfi.is_signal_frame) &&
        !cfi_at(frame->pc - !frame->interrupted, &cfi))
        return false;
    struct span stack = {frame->sp, stack_end};
    uintptr_t cfa = locate(cfi.row.cfa, frame, 0, stack);
    uintptr_t saved_pc = locate(cfi.row.saved_pc, frame, cfa, stack);
    uintptr_t saved_fp = locate(cfi.row.saved_fp, frame, cfa, stack);
    uintptr_t saved_sp = locate(cfi.row.saved_sp, frame, cfa, stack);
    uintptr_t sp = saved_sp ? *(const uintptr_t *)saved_sp : cfa;
    if (sp <= frame->sp || sp >= stack_end || sp % WORD || !saved_pc ||
        cfi.row.saved_fp.base == CFI_UNSUPPORTED)
        return false;
    *layout = layout_of(frame, &cfi, sp);
    /* A saved frame pointer below the stack pointer has been popped already. */
    *frame = (struct frame){.pc = *(const uintptr_t *)saved_pc,
                            .sp = sp,
                            .fp = saved_fp ? *(const uintptr_t *)saved_fp : frame->fp,
                            .interrupted = cfi.is_signal_frame,
                            .above_signal_frame = frame->above_signal_frame || cfi.is_signal_frame};
    return true;
}

/* Taking its own frame's address makes the compiler save the caller's frame pointer there. */
__attribute__((noinline)) void frame_of_caller(struct frame *frame)
{
    *frame = (struct frame){.pc = (uintptr_t)__builtin_return_address(0),
                            .sp = (uintptr_t)__builtin_dwarf_cfa(),
                            .fp = *(const uintptr_t *)__builtin_frame_address(0)};
}
