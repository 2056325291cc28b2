/* Reports a failed stack-protector check, and learns from it if libraf missed the frame.
 *
 * A program may have its own __stack_chk_fail, so that ours never runs. runtimes.c finds one that
 * is exported. A hidden one is seen only when it calls abort.
 */
#include "common/log/event.h"
#include "common/preload/real.h"
#include "libraf/arch/arch.h"
#include "libraf/renew/hints.h"
#include "libraf/renew/renew.h"
#include "libraf/scan/matches.h"
#include "libraf/scan/memory.h"
#include "libraf/scan/pages.h"
#include "libraf/stacks/stacks.h"

#include <stdlib.h>

#define LARGEST_FRAME (64UL << 10)

#define HINT                                                                                       \
    "this stack was not scanned at fork; if the program uses coroutines, set RAF_SCAN=memory"
#define LEARNT                                                                                     \
    "a child died of a frame that was not repaired, so later forks scan all memory where they "    \
    "can; to spare the first child too, add the config line under this executable's section"
#define CANNOT_LEARN                                                                               \
    "a child died of a frame that was not repaired, and a 32-bit program cannot be scanned; the "  \
    "config line, under this executable's section, makes children keep their canary"

WRAPPER __attribute__((noreturn)) void __stack_chk_fail(void);
DECLARE_REAL(__stack_chk_fail);
DECLARE_REAL(abort);

/* Frames that waited in the heap come back with the old canary. The search ends at the first frame
 * that has the new one. */
static bool frame_has_old_canary(uintptr_t frame)
{
    uintptr_t page = (uintptr_t)getpagesize();
    for (uintptr_t at = frame; at < frame + LARGEST_FRAME; at += sizeof at) {
        if (at % page == 0 && !pages_readable((struct span){at, at + page}))
            return false;
        if (*(const uintptr_t *)at == *canary_slot())
            return false;
        if (renew_replaced((const uintptr_t *)at))
            return true;
    }
    return false;
}

/* Dead frames leave old canaries in buffers, so here only a frame's own counts. */
static bool a_caller_has_old_canary(struct frame frame, uintptr_t end)
{
    for (struct frame_layout layout; frame.sp < end && frame_unwind(&frame, end, &layout);)
        if (span_size(layout.canaries) == WORD &&
            renew_replaced((const uintptr_t *)layout.canaries.begin))
            return true;
    return false;
}

static void learn_from_missed_frame(void)
{
    if (hints_set_missed_frames())
        event_log(&(struct event){.event = "unscanned-stack",
                                  .action = MATCHES_ARE_COPIES ? "scan" : "none",
                                  .reason = MATCHES_ARE_COPIES ? LEARNT : CANNOT_LEARN,
                                  .extra = {{"config", "raf.scan = memory"}},
                                  .unlimited = true,
                                  .no_backtrace = true});
}

static void report(uintptr_t frame)
{
    bool missed =
        renew_was_partial() && (!memory_stack_at(frame).end || frame_has_old_canary(frame));
    event_log(&(struct event){
        .event = "stack-smashed",
        .action = "abort",
        .reason = "a frame's canary has changed",
        .extra = {{"renewed", renew_has_happened() ? "yes" : "no"}, {"hint", missed ? HINT : NULL}},
        .unlimited = true,
    });
    if (missed)
        learn_from_missed_frame();
}

void __stack_chk_fail(void)
{
    /* The damage may reach whatever logging or a backtrace depends on. */
    static __thread volatile bool reporting;
    if (!reporting) {
        reporting = true;
        report((uintptr_t)__builtin_dwarf_cfa());
        reporting = false;
    }
    REAL(__stack_chk_fail)();
    __builtin_unreachable();
}

WRAPPER void abort(void)
{
    struct frame frame;
    frame_of_caller(&frame);
    if (renew_was_partial() && !stacks_is_signal_stack(frame.sp)) {
        uintptr_t end = memory_stack_at(frame.sp).end;
        if (!end || a_caller_has_old_canary(frame, end))
            learn_from_missed_frame();
    }
    REAL(abort)();
    __builtin_unreachable();
}
