/* Reports a failed stack-protector check, and learns from it if libraf missed the frame. runtimes.c
 * deals with programs that have their own __stack_chk_fail. */
#include "common/log/event.h"
#include "common/preload/real.h"
#include "libraf/arch/arch.h"
#include "libraf/renew/hints.h"
#include "libraf/renew/renew.h"
#include "libraf/scan/matches.h"
#include "libraf/scan/memory.h"
#include "libraf/scan/pages.h"

#define LARGEST_FRAME (64UL << 10)

#define HINT                                                                                       \
    "this stack was not scanned at fork; if the program uses coroutines, set RAF_SCAN=memory"
#define WILL_SCAN                                                                                  \
    "a child died of a frame that was not repaired, so later forks scan all memory where they "    \
    "can; to spare the first child too, add the config line under this executable's section"
#define CANNOT_SCAN                                                                                \
    "a child died of a frame that was not repaired, and a 32-bit program cannot be scanned; the "  \
    "config line, under this executable's section, makes children keep their canary"

WRAPPER __attribute__((noreturn)) void __stack_chk_fail(void);
DECLARE_REAL(__stack_chk_fail);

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
        if (renew_is_old_canary((const uintptr_t *)at))
            return true;
    }
    return false;
}

static void learn_from_missed_frame(void)
{
    if (hints_set_missed_frames())
        event_log(&(struct event){.event = "unscanned-stack",
                                  .action = CANARY_IS_UNIQUE ? "scan" : "none",
                                  .reason = CANARY_IS_UNIQUE ? WILL_SCAN : CANNOT_SCAN,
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
