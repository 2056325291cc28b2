/* A frame's canary is found by its value, so a damaged one is left as it is and still fails.
 *
 * On x86 a stack repair makes no system call, and so cannot block signals. A handler that returns
 * does no harm: the canary in force does not change under it. One that forks or jumps away first
 * runs the whole repair again. That also rewrites the interrupted scan's registers, which the
 * kernel saved on the stack, and leaves that scan replacing the new canary with itself.
 */
#include "libraf/renew/repair.h"

#include "common/sys/sys.h"
#include "libraf/arch/arch.h"
#include "libraf/renew/hints.h"
#include "libraf/renew/sandbox.h"
#include "libraf/scan/memory.h"
#include "libraf/scan/pages.h"
#include "libraf/scan/search.h"
#include "libraf/stacks/coroutines.h"
#include "libraf/stacks/holes.h"
#include "libraf/stacks/stacks.h"

/* More than libraf and a signal handler together put on a clone child's new stack. An address
 * further below its top lies on some other stack. */
#define NEW_STACK_USE (64UL << 10)

static __thread volatile struct {
    uintptr_t fresh;
    uintptr_t origin, new_top;
    bool under_way;
    bool partial;
} repair;

void repair_note_new_stack(uintptr_t origin, uintptr_t top)
{
    repair.origin = origin;
    repair.new_top = top;
}

bool repair_was_partial(void)
{
    return repair.partial;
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

static void repair_pages(struct span pages)
{
    search_pages(pages, repair_span);
}

/* Frames in shared memory are still the parent's, and need the parent's canary. */
static void repair_if_private(struct span page)
{
    if (!pages_shared(page))
        repair_span(page);
}

static void repair_private_pages(struct span pages)
{
    search_pages(pages, repair_if_private);
}

/* An address on the stack that called fork or clone, or zero if we have since left for another. */
static uintptr_t fork_stack_address(uintptr_t here)
{
    uintptr_t new_top = repair.new_top;
    if (!new_top)
        return here;
    return span_holds((struct span){new_top - NEW_STACK_USE, new_top}, here) ? repair.origin : 0;
}

/* Ends a repair that has covered the stacks from which the child was made. */
static void finish_partial(uintptr_t here)
{
    if (repair.new_top)
        repair_span((struct span){here, repair.new_top & -sizeof(uintptr_t)});
    canary_install(repair.fresh);
    repair.partial = true;
}

/* Returns false, having changed nothing, if the bounds of the stack are unknown or it has holes. */
static bool repair_own_stack(void)
{
    uintptr_t here = stack_pointer(), origin = repair.origin;
    struct span stack = stacks_find(fork_stack_address(here));
    if (!stack.end)
        return false;

    /* A clone child's stack may be an array in a frame, with inherited frames below it. */
    bool from_origin = repair.new_top || (span_holds(stack, origin) && origin < here);
    struct span frames = {from_origin ? origin : here, stack.end};
    if (holes_possible(frames))
        return false;
    repair_span(frames);
    finish_partial(here);
    return true;
}

static const char *scan(enum scope scope)
{
    uintptr_t here = stack_pointer();
    if (scope == SCOPE_LISTED_STACKS && memory_is_on_a_stack(fork_stack_address(here))) {
        const char *error = memory_visit_stacks(repair_pages, repair_private_pages);
        if (!error)
            finish_partial(here);
        return error;
    }
    if (sandbox_forbids_scan(SCOPE_ALL_MEMORY))
        return SANDBOX_ERROR;
    const char *error = memory_visit(repair_pages);
    if (!error)
        canary_install(repair.fresh);
    return error;
}

static const char *scan_without_signals(enum scope scope)
{
    if (!SCAN_IS_SAFE)
        return "a memory scan is needed, but in a 32-bit program it would corrupt data";
    if (sandbox_forbids_scan(scope))
        return SANDBOX_ERROR;
    uint64_t all = ~0ULL, before = 0;
    bool blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, KERNEL_SIGSET_SIZE) == 0;
    const char *error = scan(scope);
    if (blocked)
        SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, KERNEL_SIGSET_SIZE);
    return error;
}

/* An attacker can make a child die on any stack. So where the scan that such a death asks for is
 * impossible, the canary is renewed all the same. */
static const char *repair_all_frames(void)
{
    if (hints_missed_frames() && !scan_without_signals(SCOPE_ALL_MEMORY))
        return NULL;
    enum scope scope = coroutines_scope();
    if (scope != SCOPE_OWN_STACK)
        return scan_without_signals(scope);
    return repair_own_stack() ? NULL : scan_without_signals(SCOPE_ALL_MEMORY);
}

__attribute__((noinline)) static const char *run_repair(void)
{
    /* A caller may hold the canary in a register; this puts those where the scan sees them. */
    __builtin_unwind_init();
    struct canary_lock lock = {0};
    if (!canary_unlock(&lock))
        return "the page that holds the canary cannot be made writable";
    const char *error = repair_all_frames();
    canary_relock(&lock);
    __asm__ volatile("" : : : "memory");
    return error;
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
    if (!canary_looks_random())
        return "the program has set a canary that cannot be told from ordinary data";
    repair.fresh = fresh;
    repair.under_way = true;
    const char *error = run_repair();
    repair.under_way = false;
    return error;
}
