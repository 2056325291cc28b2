/* Watches makecontext and sigaltstack, and decides how much memory a renewal must scan. */
#include "common/config/settings.h"
#include "common/preload/real.h"
#include "common/preload/trampoline.h"
#include "libraf/stacks/stacks.h"

#include <ucontext.h>

/* makecontext uses only a stack's top, so a smaller size than this is not the real one. */
#define SMALLEST_STACK 2048

static atomic_uint contexts_made; /* counted up to 2 */

DECLARE_REAL(makecontext);
DECLARE_REAL(sigaltstack);

__attribute__((used)) static void *before_makecontext(const ucontext_t *context)
{
    uintptr_t begin = (uintptr_t)context->uc_stack.ss_sp, size = context->uc_stack.ss_size;
    if (size < SMALLEST_STACK)
        stack_list_is_incomplete = true;
    else
        stack_list_add((struct span){begin, begin + size}, STACK_OF_CONTEXT);
    if (contexts_made < 2)
        contexts_made++;
    return (void *)REAL(makecontext);
}

__asm__("trampoline makecontext, before_makecontext");

/* A signal stack has frames only while its handler runs, so it leaves the list. But one way to
 * start a coroutine is to take one signal on its stack, and then to put the old signal stack back.
 */
void coroutines_note_signal_stack(const stack_t *stack)
{
    uintptr_t begin = (uintptr_t)stack->ss_sp, end = begin + stack->ss_size;
    bool enabled = !(stack->ss_flags & SS_DISABLE);
    struct span previous = stacks_set_signal_stack((struct span){begin, enabled ? end : begin});
    if (span_size(previous))
        stack_list_add(previous, STACK_PLAIN);
    /* An entry with more than a guard page below the signal stack may be a pool. */
    if (enabled)
        stack_list_remove((struct span){begin - (uintptr_t)getpagesize(), end}, STACK_PLAIN);
}

WRAPPER int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = REAL(sigaltstack)(stack, old);
    if (result == 0 && stack)
        coroutines_note_signal_stack(stack);
    return result;
}

/* Some runtimes run all their coroutines on one stack, and keep the waiting ones in the heap. It
 * takes two contexts, and no stack given twice, to show that the program does not. */
enum scope coroutines_scope(bool alone)
{
    if (settings()->raf_scan == RAF_SCAN_MEMORY || contexts_made == 1 || stack_list_is_incomplete ||
        (alone && runtimes_need_memory_scan()))
        return SCOPE_ALL_MEMORY;
    return stack_list_length ? SCOPE_LISTED_STACKS : SCOPE_OWN_STACK;
}
