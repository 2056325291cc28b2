#include "libraf/stacks/stacks.h"

#include "common/sys/sys.h"
#include "libraf/arch/arch.h"
#include "libraf/stacks/stack_list.h"

#include <sys/auxv.h>
#include <sys/resource.h>

#define LARGEST_MAIN_STACK (1UL << 30)
#define SMALLEST_THREAD_STACK 16384

/* The stack fields of glibc's thread descriptor lie between these words, and the stack block goes
 * on past them. What comes before them could match by chance: random values, and a list pointer
 * next to the thread id. */
#define FIRST_WORD 96
#define LAST_WORD 255
/* How far the end of a stack block can be from the descriptor, the modules' TLS aside. */
#define MAX_PAST_DESCRIPTOR 16384

static struct span main_stack;
static size_t tls_above;

/* A signal stack may be an array on the ordinary stack, with live frames below it. */
static __thread struct span signal_stack;

/* The kernel places the AT_RANDOM bytes above the first frame, and maps nothing else within the
 * stack limit that held at exec. */
static void find_main_stack(void)
{
    struct rlimit64 limit = {0};
    SYS(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t size = limit.rlim_cur < LARGEST_MAIN_STACK ? limit.rlim_cur : LARGEST_MAIN_STACK;
    uintptr_t top = getauxval(AT_RANDOM) & -sizeof(uintptr_t);
    if (top > size)
        main_stack = (struct span){top - size, top};
}

void stacks_start(void)
{
    find_main_stack();
    tls_above = tls_above_descriptor();
}

static bool describes_stack_block(uintptr_t descriptor, size_t word)
{
    const uintptr_t *pair = (const uintptr_t *)descriptor + word;
    uintptr_t begin = pair[0], size = pair[1], past = begin + size - descriptor;
    return begin && begin < descriptor && size >= SMALLEST_THREAD_STACK && size < descriptor &&
           past > LAST_WORD * sizeof *pair && past <= MAX_PAST_DESCRIPTOR + tls_above;
}

/* glibc puts a thread's descriptor near the top of its stack block, a caller-supplied one too, and
 * records the block's address and size side by side in it. pthread_getattr_np would report them,
 * but it locks and allocates. Their offset is private, so we look for the pair that describes a
 * block ending just past the descriptor. The main thread has none. */
static struct span thread_stack(void)
{
    static size_t last_found = FIRST_WORD;
    uintptr_t descriptor = thread_descriptor();
    size_t word = __atomic_load_n(&last_found, __ATOMIC_RELAXED);
    if (!describes_stack_block(descriptor, word)) {
        for (word = FIRST_WORD; !describes_stack_block(descriptor, word); word++)
            if (word + 1 == LAST_WORD)
                return (struct span){0};
        __atomic_store_n(&last_found, word, __ATOMIC_RELAXED);
    }
    return (struct span){((const uintptr_t *)descriptor)[word], descriptor};
}

bool stacks_in_created_thread(void)
{
    return thread_stack().end != 0;
}

/* A signal stack has frames only while its handler runs, so it leaves the list. But one way to
 * start a coroutine is to take one signal on its stack, and then to put the old signal stack back.
 */
void stacks_note_signal_stack(const stack_t *stack)
{
    uintptr_t begin = (uintptr_t)stack->ss_sp;
    if (span_size(signal_stack))
        stack_list_add(signal_stack, STACK_PLAIN);
    signal_stack = (struct span){0};
    if (!(stack->ss_flags & SS_DISABLE)) {
        signal_stack = (struct span){begin, begin + stack->ss_size};
        /* An entry with more than a guard page below the signal stack may be a pool. */
        uintptr_t guard = begin - (uintptr_t)getpagesize();
        stack_list_remove((struct span){guard, signal_stack.end}, STACK_PLAIN);
    }
}

bool stacks_is_signal_stack(uintptr_t address)
{
    return span_holds(signal_stack, address);
}

struct span stacks_main(void)
{
    return main_stack;
}

struct span stacks_own(void)
{
    struct span stack = thread_stack();
    return stack.end ? stack : main_stack;
}

struct span stacks_find(uintptr_t address)
{
    struct span stack = stacks_own();
    if (!span_holds(stack, address) || span_holds(signal_stack, address))
        return (struct span){0};
    return stack;
}

bool stacks_overlap(struct span span)
{
    if (!main_stack.end)
        find_main_stack();
    return spans_overlap(span, main_stack) || spans_overlap(span, thread_stack());
}

/* Runtimes put guard pages at the far end of a stack, where no repair goes. */
static struct span part_in_use(struct span stack, uintptr_t here)
{
    if (span_holds(stack, here) && !span_holds(signal_stack, here))
        stack.begin = here;
    return stack;
}

/* Every munmap comes here. A created thread's frames lie below its descriptor. */
bool stacks_may_have_frames_in(struct span span)
{
    if (!main_stack.end)
        find_main_stack();
    uintptr_t here = stack_pointer();
    if (spans_overlap(span, part_in_use(main_stack, here)))
        return true;
    if (span_holds(main_stack, here) || span.begin >= thread_descriptor())
        return false;
    return spans_overlap(span, part_in_use(thread_stack(), here));
}
