/* A frame's canary is found by its value, so a damaged one is left as it is and still fails.
 *
 * On x86 a stack repair makes no system call, and so cannot block signals. A handler that returns
 * does no harm: the canary in force does not change under it. One that forks or jumps away first
 * runs the whole repair again. That also rewrites the interrupted scan's registers, which the
 * kernel saved on the stack, and leaves that scan replacing the new canary with itself.
 */
#include "libraf/repair.h"

#include "common/settings.h"
#include "common/sys.h"
#include "libraf/arch/arch.h"
#include "libraf/coroutines.h"
#include "libraf/holes.h"
#include "libraf/memory.h"
#include "libraf/sandbox.h"
#include "libraf/stacks.h"

/* More than we and a signal handler put on a new stack. Further down is some other stack. */
#define NEW_STACK_USE (64UL << 10)

static __thread volatile struct {
    uintptr_t fresh;
    uintptr_t origin, new_top;
    bool under_way;
    bool stack_only; /* some repair, here or in an ancestor, scanned no further */
} repair;

void repair_note_new_stack(uintptr_t origin, uintptr_t top)
{
    repair.origin = origin;
    repair.new_top = top;
}

static bool needs_memory_scan(void)
{
    return settings()->raf_scan == RAF_SCAN_MEMORY || coroutines_possible();
}

bool repair_missed_this_stack(void)
{
    return repair.stack_only && !stacks_find(stack_pointer()).end;
}

static void repair_span(struct span span)
{
    uintptr_t slot = (uintptr_t)canary_slot();
    if (span_holds(span, slot)) {
        canary_replace(span.begin, slot, repair.fresh);
        span.begin = slot + sizeof slot;
    }
    canary_replace(span.begin, span.end, repair.fresh);
}

/* Returns false, having changed nothing, if the bounds of the stack are unknown or it has holes. */
static bool repair_stack(void)
{
    uintptr_t here = stack_pointer(), origin = repair.origin, new_top = repair.new_top;
    struct span stack = stacks_find(new_top ? origin : here);
    if (!stack.end ||
        (new_top && !span_holds((struct span){new_top - NEW_STACK_USE, new_top}, here)))
        return false;

    /* A clone child's stack may be an array in a frame, with inherited frames below it. */
    bool from_origin = new_top || (span_holds(stack, origin) && origin < here);
    struct span frames = {from_origin ? origin : here, stack.end};
    if (holes_possible(frames))
        return false;
    repair_span(frames);
    if (new_top)
        repair_span((struct span){here, new_top & -sizeof(uintptr_t)});
    canary_install(repair.fresh);
    repair.stack_only = true;
    return true;
}

static const char *repair_memory(void)
{
    if (sizeof(uintptr_t) < sizeof(uint64_t))
        return "a memory scan is needed, but in a 32-bit program it would corrupt data";
    if (sandbox_forbids_scan())
        return SANDBOX_OBSTACLE;
    uint64_t all = ~0ULL, before = 0;
    bool blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, KERNEL_SIGSET_SIZE) == 0;
    const char *obstacle = memory_visit(repair_span);
    if (!obstacle)
        canary_install(repair.fresh);
    if (blocked)
        SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, KERNEL_SIGSET_SIZE);
    return obstacle;
}

__attribute__((noinline)) static const char *run_repair(void)
{
    /* A caller may hold the canary in a register; this puts those where the scan sees them. */
    __builtin_unwind_init();
    struct canary_lock lock = {0};
    if (!canary_unlock(&lock))
        return "the page that holds the canary cannot be made writable";
    const char *obstacle = NULL;
    if (needs_memory_scan() || !repair_stack())
        obstacle = repair_memory();
    canary_relock(&lock);
    __asm__ volatile("" : : : "memory");
    return obstacle;
}

void repair_finish(void)
{
    if (repair.under_way && !run_repair())
        repair.under_way = false;
}

const char *repair_frames(uintptr_t fresh)
{
    if (repair.under_way)
        return "a signal handler forked during a repair that it could not complete";
    if (!canary_is_distinctive())
        return "the program has set a canary that cannot be told from ordinary data";
    repair.fresh = fresh;
    repair.under_way = true;
    const char *obstacle = run_repair();
    repair.under_way = false;
    return obstacle;
}
