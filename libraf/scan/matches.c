/* A word on the stack that equals the canary may be a live frame's canary, which must be rewritten;
 * data, which must not; or left over from a dead frame, where either will do.
 *
 * 1. On a 64-bit processor, a lone match just below a return address is a frame's. That settles
 *    most forks.
 * 2. For any other match the stack is unwound, and only the frames' own canaries are rewritten.
 *    That includes the frames of a coroutine whose stack is a local array.
 * 3. Where that tells nothing, a match is judged by the words around it. If one is in doubt,
 *    nothing is written and the old canary stays.
 *
 * A damaged canary is no match, so it stays as it is and its frame still fails the check.
 */
#include "libraf/scan/scan.h"

#include <sys/param.h>

#define SMALLEST_FRAME (4 * WORD)
#define SAVED_REGISTERS 64 /* bytes, with padding */
#define FAR_FROM_A_FRAME (64 * WORD)
#define ROW_OF_DATA 4 /* matches */
#define REMEMBERED_MATCHES 32

static uintptr_t first_match(struct span span)
{
    return canary_find(span.begin, span.end);
}

static uintptr_t next_match(uintptr_t match, struct span span)
{
    return canary_find(match + WORD, span.end);
}

static struct span around(uintptr_t at, uintptr_t below, uintptr_t above, struct span bounds)
{
    return (struct span){at - bounds.begin > below ? at - below : bounds.begin,
                         bounds.end - at > above ? at + above : bounds.end};
}

/* Returns the span's end if there is none. */
static uintptr_t first_return_address(struct span span)
{
    uintptr_t at = span.begin;
    while (at < span.end && !is_return_address(*(const uintptr_t *)at))
        at += WORD;
    return at;
}

/* Whether a return address lies just above the match, with no other match nearby. A word that has
 * the new canary counts as a match, since an interrupted repair may have rewritten it. */
static bool looks_like_a_frame(uintptr_t match, struct span stack, uintptr_t fresh)
{
    struct span above = around(match, 0, SAVED_REGISTERS, stack);
    struct span near = around(match, SMALLEST_FRAME - WORD, SMALLEST_FRAME, stack);
    uintptr_t return_address = first_return_address(above);
    for (uintptr_t at = near.begin; at < near.end || at < return_address; at += WORD)
        if (at != match && (is_canary_at(at) || *(const uintptr_t *)at == fresh))
            return false;
    return return_address < above.end;
}

/* Whether several matches follow with no return address between them, as only data does. */
static bool starts_a_row(uintptr_t match, struct span span)
{
    unsigned count = 1;
    uintptr_t end = around(match, 0, FAR_FROM_A_FRAME, span).end;
    for (uintptr_t at = match + WORD; at < end && count < ROW_OF_DATA; at += WORD) {
        if (is_canary_at(at))
            count++;
        else if (is_return_address(*(const uintptr_t *)at))
            break;
    }
    return count == ROW_OF_DATA;
}

static bool may_be_data(uintptr_t match, struct span unknown, struct span stack, uintptr_t fresh)
{
    struct span wide = around(match, FAR_FROM_A_FRAME, FAR_FROM_A_FRAME, stack);
    if (CANARY_IS_UNIQUE)
        return starts_a_row(match, unknown) || first_return_address(wide) == wide.end;
    return !looks_like_a_frame(match, stack, fresh);
}

/* On i386 a match in a saved register may be the caller's canary, or its data. */
static bool has_doubtful_match(struct frame_layout layout, struct span stack, uintptr_t fresh)
{
    struct span unknown = layout.unknown;
    for (uintptr_t at = first_match(unknown); at < unknown.end; at = next_match(at, unknown))
        if (may_be_data(at, unknown, stack, fresh))
            return true;
    return !CANARY_IS_UNIQUE && first_match(layout.registers) < layout.registers.end;
}

bool matches_replace_all(struct span span, uintptr_t fresh)
{
    bool row = false;
    for (uintptr_t at = first_match(span); at < span.end; at = next_match(at, span)) {
        row = row || starts_a_row(at, span);
        if (at != (uintptr_t)canary_slot())
            *(volatile uintptr_t *)at = fresh;
    }
    return !row;
}

/* Hand-written code may have wrong unwind tables. Unwinding then fails further up, or finds a frame
 * whose canary is not in its place. If so, it is trusted only to the last frame whose canary was.
 */
static uintptr_t end_of_trusted_frames(struct frame frame, uintptr_t unwind_to, uintptr_t end,
                                       uintptr_t fresh)
{
    uintptr_t confirmed = frame.sp;
    for (struct frame_layout layout; frame.sp <= unwind_to;) {
        bool interrupted = frame.interrupted;
        if (!frame_unwind(&frame, end, &layout))
            return confirmed;
        if (span_size(layout.canaries) != WORD)
            continue;
        if (is_canary_at(layout.canaries.begin) ||
            *(const uintptr_t *)layout.canaries.begin == fresh)
            confirmed = frame.sp;
        else if (!interrupted)
            return confirmed;
    }
    return end;
}

/* What lies past the trusted frames is one last frame, of which nothing is known. */
static struct frame_layout next_layout(struct frame *frame, uintptr_t trusted, uintptr_t end)
{
    struct frame_layout layout;
    if (frame->sp >= trusted || !frame_unwind(frame, end, &layout)) {
        layout = (struct frame_layout){.unknown = {frame->sp, end}};
        frame->sp = end;
    }
    return layout;
}

const char *matches_replace_in_frames(const struct frame *first, uintptr_t end, uintptr_t fresh,
                                      volatile bool *committed)
{
    /* Unwinding need go no further than the highest match that step 1 does not settle. */
    struct span stack = {first->sp, end};
    uintptr_t unwind_to = 0, matches[REMEMBERED_MATCHES];
    size_t count = 0;
    for (uintptr_t at = first_match(stack); at < end; at = next_match(at, stack)) {
        if (!CANARY_IS_UNIQUE || !looks_like_a_frame(at, stack, fresh))
            unwind_to = at;
        if (count < REMEMBERED_MATCHES)
            matches[count++] = at;
    }
    uintptr_t trusted = end_of_trusted_frames(*first, unwind_to, end, fresh);
    /* `committed` is read last, since a signal handler may complete the repair at any moment. */
    for (struct frame frame = *first; frame.sp <= unwind_to;)
        if (has_doubtful_match(next_layout(&frame, trusted, end), stack, fresh) && !*committed)
            return MAY_BE_DATA;

    *committed = true;
    struct frame frame = *first;
    while (frame.sp <= unwind_to) {
        struct frame_layout layout = next_layout(&frame, trusted, end);
        matches_replace_all(layout.canaries, fresh);
        matches_replace_all(layout.registers, fresh);
        matches_replace_all(layout.unknown, fresh);
        frames_replace_missed(layout.locals, fresh);
    }
    /* The rest of the stack is read again only if its matches were too many to remember. */
    for (size_t i = 0; i < count; i++)
        if (matches[i] >= frame.sp)
            matches_replace_all((struct span){matches[i], matches[i] + WORD}, fresh);
    if (count == REMEMBERED_MATCHES)
        matches_replace_all((struct span){MAX(frame.sp, matches[count - 1]), end}, fresh);
    return NULL;
}
