/* The events that libraf logs: a canary that is kept, and a check that has failed. */
#include "common/config/settings.h"
#include "common/log/log.h"
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/sandbox.h"
#include "libraf/renew/renew.h"
#include "libraf/scan/scan.h"

#define LARGEST_FRAME (64UL << 10)

#define UNLOCK_ERROR "the program's seccomp filter forbids making the canary writable"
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

static bool announced; /* the `sandboxed` event has been logged */

void report_canary_kept(const char *reason)
{
    if (announced && (canary_write_is_forbidden() || memory_scan_is_forbidden(SCOPE_ALL_MEMORY)))
        return;
    if (settings()->raf_scan != RAF_SCAN_OFF)
        event_log(&(struct event){.event = "not-renewed", .action = "keep", .reason = reason});
}

/* Logs now that the program's new seccomp filter will prevent renewals, since it may also prevent
 * logging. The filter is obeyed for a moment, to ask what it forbids. */
void sandbox_will_hold(struct sandbox_filter *filter)
{
    if (announced || settings()->raf_scan == RAF_SCAN_OFF)
        return;
    enum scope scope = coroutines_scope(libc_is_single_threaded());
    sandbox_hold(filter);
    bool locked = canary_write_is_forbidden(), cannot_scan = memory_scan_is_forbidden(scope);
    sandbox_withdraw(filter);
    if (!locked && !cannot_scan)
        return;
    event_log(&(struct event){.event = "sandboxed",
                              .action = "keep",
                              .reason = locked ? UNLOCK_ERROR : SCAN_FORBIDDEN,
                              .unlimited = true});
    announced = true;
}

/* Frames that waited in the heap come back with the old canary. The search ends at the first frame
 * that has the new one. */
static bool frame_has_old_canary(uintptr_t frame)
{
    uintptr_t page = (uintptr_t)getpagesize();
    for (uintptr_t at = frame; process->renewed && at < frame + LARGEST_FRAME; at += sizeof at) {
        if (at % page == 0 && !pages_readable((struct span){at, at + page}))
            return false;
        if (is_canary_at(at))
            return false;
        if (generator_digest(&process->generator, (uintptr_t *)at) == process->old_canary_digest)
            return true;
    }
    return false;
}

/* If libraf has missed the frame, later forks are told to scan all memory. */
static void report_failed_check(uintptr_t frame)
{
    bool missed =
        process->partial && (!memory_is_known_stack(frame) || frame_has_old_canary(frame));
    event_log(&(struct event){
        .event = "stack-smashed",
        .action = "abort",
        .reason = "a frame's canary has changed",
        .extra = {{"renewed", process->renewed ? "yes" : "no"}, {"hint", missed ? HINT : NULL}},
        .unlimited = true,
    });
    if (missed && shared_hints && !atomic_exchange(&shared_hints->missed_frames, true))
        event_log(&(struct event){.event = "unscanned-stack",
                                  .action = CANARY_IS_UNIQUE ? "scan" : "none",
                                  .reason = CANARY_IS_UNIQUE ? WILL_SCAN : CANNOT_SCAN,
                                  .extra = {{"config", "raf.scan = memory"}},
                                  .unlimited = true,
                                  .no_backtrace = true});
}

/* runtimes.c deals with programs that have their own __stack_chk_fail. */
void __stack_chk_fail(void)
{
    /* The damage may reach whatever logging or a backtrace depends on. */
    static __thread volatile bool reporting;
    if (!reporting) {
        reporting = true;
        report_failed_check((uintptr_t)__builtin_dwarf_cfa());
        reporting = false;
    }
    REAL(__stack_chk_fail)();
    __builtin_unreachable();
}
