/* Unwinds the stack on both x86 processors. The call frame information gives a frame's bounds and
 * its function, and the function's code gives the place of its canary.
 */
#include "libraf/arch/x86.h"

/* The kernel saves the general registers within this many bytes of a signal frame's start. */
#define SIGNAL_REGISTERS (60 * WORD)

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
    /* libraf's own frames: an interrupted repair may hold the canary in any of its variables. */
    if (frame->past_signal_frame && span_holds(code_at(frame->pc).segment, (uintptr_t)layout_of))
        return (struct frame_layout){.canaries = whole};
    struct cfi_address address = canary_address(cfi->function);
    uintptr_t slot = locate(address, frame, cfa, whole);
    struct span registers = {cfa + (uintptr_t)cfi->row.lowest_saved, cfa};
    if (!span_holds(whole, registers.begin))
        registers = whole;
    /* A signal may have come before the frame was made, or after it was taken down. */
    if (address.base == CFI_NOT_SAVED || (!slot && frame->interrupted && address.base >= CFI_CFA))
        return (struct frame_layout){.registers = registers,
                                     .locals = {frame->sp, registers.begin}};
    /* In a realigned frame the stack pointer may have moved since the store. So the slot is
     * believed only if it holds the highest match in the frame. */
    if (slot && address.base == CFI_SP &&
        (canary_find(slot, cfa) != slot || canary_find(slot + WORD, cfa) != cfa))
        slot = 0;
    if (!slot)
        return (struct frame_layout){.unknown = whole};
    return (struct frame_layout){
        .canaries = {slot, slot + WORD}, .registers = registers, .locals = {frame->sp, slot}};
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
                            .past_signal_frame = frame->past_signal_frame || cfi.is_signal_frame};
    return true;
}

/* Taking its own frame's address makes the compiler save the caller's frame pointer there. */
__attribute__((noinline)) void frame_of_caller(struct frame *frame)
{
    *frame = (struct frame){.pc = (uintptr_t)__builtin_return_address(0),
                            .sp = (uintptr_t)__builtin_dwarf_cfa(),
                            .fp = *(const uintptr_t *)__builtin_frame_address(0)};
}
