/* Chooses where to look for frames, rewrites their canaries, and then puts the new one in force.
 *
 * On x86 a stack repair makes no system call, and so cannot block signals. A handler that returns
 * does no harm: the canary in force does not change under it. One that forks or jumps away first
 * runs the whole repair again. The interrupted one then resumes with the new canary in force, and
 * only replaces it with itself. If the handler's child renews once more, that also rewrites the
 * interrupted repair's registers and variables, so it never writes an outdated canary.
 */
#include "common/sys/sys.h"
#include "libraf/renew/renew.h"
#include "libraf/scan/scan.h"

/* More than libraf and a signal handler together put on a clone child's new stack. An address
 * further below its top lies on some other stack. */
#define NEW_STACK_USE (64UL << 10)

static __thread volatile struct {
    uintptr_t fresh;
    const struct frame *clone_caller;
    uintptr_t origin;  /* the stack pointer of the caller of clone */
    uintptr_t new_top; /* the top of the stack that it gave the child, until the repair is done */
    bool under_way;
    bool committed; /* some frames may have the new canary, so the repair must be completed */
} repair;

void repair_note_new_stack(const struct frame *origin, uintptr_t top)
{
    repair.clone_caller = origin;
    repair.origin = origin->sp;
    repair.new_top = top;
}

/* An address on the stack that called fork or clone, or zero if we have since left for another. */
static uintptr_t fork_stack_address(uintptr_t here)
{
    uintptr_t new_top = repair.new_top;
    if (!new_top)
        return here;
    return span_holds((struct span){new_top - NEW_STACK_USE, new_top}, here) ? repair.origin : 0;
}

/* The part in use of a clone child's new stack, or an empty span. */
static struct span new_stack_above(uintptr_t here)
{
    return repair.new_top ? (struct span){here, repair.new_top & -WORD} : (struct span){0};
}

static const char *scan(enum scope scope)
{
    if (!CANARY_IS_UNIQUE)
        return "a memory scan is needed, but in a 32-bit program it would corrupt data";
    struct frame here;
    frame_of_caller(&here);
    uintptr_t origin = fork_stack_address(here.sp);
    if (scope == SCOPE_LISTED_STACKS && !memory_is_known_stack(origin))
        scope = SCOPE_ALL_MEMORY;
    if (memory_scan_is_forbidden(scope))
        return SCAN_FORBIDDEN;

    uint64_t all = ~0ULL, before = 0;
    bool blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, KERNEL_SIGSET_SIZE) == 0;
    struct span new_stack = origin ? new_stack_above(here.sp) : (struct span){0};
    /* A scan that is undone turns every plain copy of the new canary into the old one. */
    volatile uintptr_t fresh_complement = ~repair.fresh;
    const char *error = memory_scan(scope, new_stack, repair.fresh, repair.committed);
    repair.fresh = ~fresh_complement;
    process->partial |= !error && scope != SCOPE_ALL_MEMORY;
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
        return scan(SCOPE_ALL_MEMORY);

    const char *error =
        matches_replace_in_frames(&first, stack.end, repair.fresh, &repair.committed);
    if (error)
        return error;
    matches_replace_all(new_stack_above(here), repair.fresh);
    *canary_slot() = repair.fresh;
    process->partial = true;
    return NULL;
}

/* An attacker can make a child die on any stack. So where the scan that such a death asks for is
 * impossible, the canary is renewed all the same. */
static const char *repair_all_frames(void)
{
    if (hints.missed_frames && !scan(SCOPE_ALL_MEMORY))
        return NULL;
    enum scope scope = coroutines_scope(true);
    return scope == SCOPE_OWN_STACK ? repair_own_stack() : scan(scope);
}

__attribute__((noinline)) static const char *run_repair(void)
{
    /* A caller may hold the canary in a register; this puts those where the scan sees them. */
    __builtin_unwind_init();
    const char *error = with_canary_writable(repair_all_frames);
    __asm__ volatile("" : : : "memory"); /* a tail call would take them back first */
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
