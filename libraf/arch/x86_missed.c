/* Finds frames that unwinding misses: those of a coroutine whose stack is a local array, and those
 * that wrong call frame information skips. We know them by their return addresses. Each belongs to
 * a function, whose code says where the canary above it is.
 */
#include "libraf/arch/x86.h"

/* A set of distances, in words, from a frame's canary up to its return address. */
typedef uint32_t distances;
#define ANY_DISTANCE 0xfffeU

/* Counts the matches among the next four words in one direction, as far as a return address. */
static unsigned matches_beside(uintptr_t at, uintptr_t step, struct span span, uintptr_t fresh)
{
    unsigned count = 0;
    for (int i = 0; i < 4 && span_holds(span, at += step); i++) {
        if (is_canary_at(at) || *(const uintptr_t *)at == fresh)
            count++;
        else if (code_at(*(const uintptr_t *)at).segment.end)
            break;
    }
    return count;
}

/* Data comes in rows. A frame's canary may have one stale copy beside it. */
static bool stands_apart(uintptr_t match, struct span span, uintptr_t fresh)
{
    return matches_beside(match, -WORD, span, fresh) + matches_beside(match, WORD, span, fresh) < 2;
}

/* A coroutine's first frame returns to an address that follows no call. */
static bool is_below_code(uintptr_t match, distances wanted, uintptr_t end)
{
    for (uintptr_t at = match; wanted && at < end; wanted >>= 1, at += WORD)
        if (wanted & 1 && code_at(*(const uintptr_t *)at).segment.end)
            return true;
    return false;
}

/* If `at` holds a return address, the frame above it belongs to that function. Returns the place
 * of the frame's canary, or zero. Where that depends on the frame pointer, which we do not have,
 * this adds to `possible` instead. */
static uintptr_t canary_above(uintptr_t at, uintptr_t end, distances *possible)
{
    uintptr_t pc = *(const uintptr_t *)at;
    if (!is_return_address(pc) || !code_at(pc).segment.end)
        return 0;
    struct cfi cfi;
    struct cfi_address address = {.base = CFI_UNSUPPORTED};
    if (cfi_at(pc - 1, &cfi))
        address = canary_address(cfi.function);
    if (address.base == CFI_CFA && cfi.row.cfa.base == CFI_SP) {
        struct span frame = {at + WORD, at + WORD + (uintptr_t)cfi.row.cfa.offset};
        uintptr_t slot = frame.end + (uintptr_t)address.offset;
        bool fits = frame.end <= end + WORD && slot < end && span_holds(frame, slot);
        return fits && slot % WORD == 0 ? slot : 0;
    }
    uintptr_t distance = (WORD - (uintptr_t)address.offset) / WORD;
    if (address.base != CFI_NOT_SAVED)
        *possible |= address.base == CFI_FP && distance < 32 ? 1U << distance : ANY_DISTANCE;
    return 0;
}

/* The last frame that was skipped has its return address just past the span. */
void frames_replace_missed(struct span span, uintptr_t fresh)
{
    distances possible = 0;
    uintptr_t match = canary_find(span.begin, span.end);
    for (uintptr_t at = span.begin; at && match < span.end; at += WORD) {
        uintptr_t slot = canary_above(at, span.end, &possible);
        if (slot && is_canary_at(slot) && stands_apart(slot, span, fresh))
            *(volatile uintptr_t *)slot = fresh;
        if (at < match)
            continue;
        if (stands_apart(at, span, fresh) && is_below_code(at, possible, span.end + WORD))
            *(volatile uintptr_t *)at = fresh;
        match = canary_find(match + WORD, span.end);
    }
}
