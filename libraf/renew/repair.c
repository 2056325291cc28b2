/* Chooses where to look for frames, rewrites their canaries, and then puts the new one in force.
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
#include "libraf/scan/matches.h"
#include "libraf/scan/memory.h"
#include "libraf/scan/pages.h"
#include "libraf/scan/search.h"
#include "libraf/stacks/coroutines.h"
#include "libraf/stacks/holes.h"
#include "libraf/stacks/stacks.h"

/* More than libraf and a signal handler together put on a clone child's new stack. An address
 * further below its top lies on some other stack. */
#define NEW_STACK_USE (64UL << 10)

#define IN_DOUBT "a word that equals the canary may be data, which a renewal would change"

static __thread volatile struct {
    uintptr_t fresh;
    const struct frame *clone_caller;
    uintptr_t origin;  /* the stack pointer of the caller of clone */
    uintptr_t new_top; /* the top of the stack that it gave the child, until the repair is done */
    bool under_way;
    bool committed; /* some frames may have the new canary, so the repair must be completed */
    bool changed_data;
    bool partial; /* only stacks were searched, and not all memory */
} repair;

void repair_note_new_stack(const struct frame *origin, uintptr_t top)
{
    repair.clone_caller = origin;
    repair.origin = origin->sp;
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
        repair.changed_data |= !matches_replace_all((struct span){span.begin, slot}, repair.fresh);
        span.begin = slot + WORD;
    }
    repair.changed_data |= !matches_replace_all(span, repair.fresh);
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
        repair_span((struct span){here, repair.new_top & -WORD});
    canary_install(repair.fresh);
    repair.partial = true;
}

static const char *scan(enum scope scope)
{
    uintptr_t here = stack_pointer();
    if (scope == SCOPE_LISTED_STACKS && memory_stack_at(fork_stack_address(here)).end) {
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

/* Looking for data first would double the cost of every scan. So a scan that has changed data is
 * undone by another, which replaces the new canary with the old. */
static const char *scan_or_undo(enum scope scope)
{
    /* A plain copy would be rewritten. */
    volatile uintptr_t old_complement = ~*canary_slot();
    repair.changed_data = false;
    const char *error = scan(scope);
    if (error || !repair.changed_data || repair.committed)
        return error;
    volatile uintptr_t fresh_complement = ~repair.fresh;
    repair.fresh = ~old_complement;
    bool undone = !scan(scope);
    repair.fresh = ~fresh_complement;
    return undone ? IN_DOUBT : NULL;
}

static const char *scan_without_signals(enum scope scope)
{
    if (!CANARY_IS_UNIQUE)
        return "a memory scan is needed, but in a 32-bit program it would corrupt data";
    if (sandbox_forbids_scan(scope))
        return SANDBOX_ERROR;
    uint64_t all = ~0ULL, before = 0;
    bool blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, KERNEL_SIGSET_SIZE) == 0;
    const char *error = scan_or_undo(scope);
    if (blocked)
        SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, KERNEL_SIGSET_SIZE);
    return error;
}

/* Falls back on a memory scan if the bounds of the stack are unknown or it has holes. */
static const char *repair_own_stack(void)
{
    struct frame first;
    frame_of_caller(&first);
    uintptr_t here = first.sp, origin = repair.origin;
    struct span stack = stacks_find(fork_stack_address(here));
    if (repair.new_top)
        first = *repair.clone_caller;
    /* A clone child may still run on an array in one of its parent's frames. Those frames go on
     * below the array, and no unwinding leads to them. */
    else if (span_holds(stack, origin) && origin < here)
        first = (struct frame){.sp = origin};
    if (!stack.end || holes_possible((struct span){first.sp, stack.end}))
        return scan_without_signals(SCOPE_ALL_MEMORY);

    if (!matches_replace_in_frames(&first, stack.end, repair.fresh, &repair.committed))
        return IN_DOUBT;
    finish_partial(here);
    return NULL;
}

/* An attacker can make a child die on any stack. So where the scan that such a death asks for is
 * impossible, the canary is renewed all the same. */
static const char *repair_all_frames(void)
{
    if (hints_missed_frames() && !scan_without_signals(SCOPE_ALL_MEMORY))
        return NULL;
    enum scope scope = coroutines_scope();
    return scope == SCOPE_OWN_STACK ? repair_own_stack() : scan_without_signals(scope);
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
    repair.committed = false;
    repair.under_way = true;
    const char *error = run_repair();
    /* A signal handler that forks may return to a repair that it has completed. */
    if (error)
        repair.fresh = *canary_slot();
    repair.under_way = false;
    return error;
}
