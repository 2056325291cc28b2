#include "libraf/stacks/coroutines.h"

#include "common/config/settings.h"
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "libraf/arch/arch.h"
#include "libraf/stacks/runtimes.h"
#include "libraf/stacks/stack_list.h"

/* makecontext uses only a stack's top, so a smaller size than this is not the real one. */
#define SMALLEST_STACK 2048

static uintptr_t contexts_made; /* counted up to 2 */
static bool context_stacks_unreliable;

DECLARE_REAL(makecontext);

void *before_makecontext(const ucontext_t *context)
{
    uintptr_t begin = (uintptr_t)context->uc_stack.ss_sp, size = context->uc_stack.ss_size;
    if (size < SMALLEST_STACK ||
        !stack_list_add((struct span){begin, begin + size}, STACK_OF_CONTEXT))
        __atomic_store_n(&context_stacks_unreliable, true, __ATOMIC_RELAXED);
    if (__atomic_load_n(&contexts_made, __ATOMIC_RELAXED) < 2)
        __atomic_add_fetch(&contexts_made, 1, __ATOMIC_RELAXED);
    return (void *)REAL(makecontext);
}

/* Some runtimes run all their coroutines on one stack, and keep the waiting ones in the heap. It
 * takes two contexts, and no stack given twice, to show that the program does not. */
static bool contexts_may_be_copied(void)
{
    return __atomic_load_n(&contexts_made, __ATOMIC_RELAXED) == 1 ||
           __atomic_load_n(&context_stacks_unreliable, __ATOMIC_RELAXED);
}

static enum scope scope_from_calls(void)
{
    if (settings()->raf_scan == RAF_SCAN_MEMORY || contexts_may_be_copied() ||
        !stack_list_is_complete())
        return SCOPE_ALL_MEMORY;
    return stack_list_is_empty() ? SCOPE_OWN_STACK : SCOPE_LISTED_STACKS;
}

enum scope coroutines_scope(void)
{
    enum scope scope = scope_from_calls();
    if (scope != SCOPE_ALL_MEMORY && runtimes_need_memory_scan())
        return SCOPE_ALL_MEMORY;
    return scope;
}

enum scope coroutines_scope_so_far(void)
{
    return libc_is_single_threaded() ? coroutines_scope() : scope_from_calls();
}
