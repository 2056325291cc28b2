/* The bounds of the stacks that the kernel and glibc made, found without /proc or a lock. */
#include "libraf/stacks/stacks.h"

#include "common/sys/sys.h"
#include "libraf/arch/arch.h"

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

/* A hole is never forgotten, and the space between two holes counts as one. The lowest address is
 * kept complemented, so that both bounds start at zero and only rise. */
static _Atomic uintptr_t holes_begin_complement, holes_end;

/* The kernel places the AT_RANDOM bytes above the first frame, and maps nothing else within the
 * stack limit that held at exec. */
struct span stacks_main(void)
{
    if (main_stack.end)
        return main_stack;
    struct rlimit64 limit = {0};
    SYS(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t size = limit.rlim_cur < LARGEST_MAIN_STACK ? limit.rlim_cur : LARGEST_MAIN_STACK;
    uintptr_t top = getauxval(AT_RANDOM) & -WORD;
    return main_stack = (struct span){top > size ? top - size : top, top};
}

void stacks_start(void)
{
    stacks_main();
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
struct span stacks_created(void)
{
    static atomic_size_t last_found = FIRST_WORD;
    uintptr_t descriptor = thread_descriptor();
    size_t word = last_found;
    if (!describes_stack_block(descriptor, word)) {
        for (word = FIRST_WORD; !describes_stack_block(descriptor, word); word++)
            if (word + 1 == LAST_WORD)
                return (struct span){0};
        last_found = word;
    }
    return (struct span){((const uintptr_t *)descriptor)[word], descriptor};
}

struct span stacks_find(uintptr_t address)
{
    struct span stack = stacks_created();
    if (!stack.end)
        stack = stacks_main();
    if (!span_holds(stack, address) || span_holds(signal_stack, address))
        return (struct span){0};
    return stack;
}

struct span stacks_set_signal_stack(struct span stack)
{
    struct span previous = signal_stack;
    signal_stack = stack;
    return previous;
}

/* Runtimes put guard pages at the far end of a stack, where no repair goes. */
static struct span part_in_use(struct span stack, uintptr_t here)
{
    if (span_holds(stack, here) && !span_holds(signal_stack, here))
        stack.begin = here;
    return stack;
}

/* Every munmap comes here. A created thread's frames lie below its descriptor. */
void holes_note(struct span pages)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool maybe_ours = !span_holds(stacks_main(), here) && pages.begin < thread_descriptor();
    if (spans_overlap(pages, part_in_use(main_stack, here)) ||
        (maybe_ours && spans_overlap(pages, part_in_use(stacks_created(), here)))) {
        atomic_max(&holes_begin_complement, ~pages.begin);
        atomic_max(&holes_end, pages.end);
    }
}

bool holes_possible(struct span span)
{
    return spans_overlap(span, (struct span){~holes_begin_complement, holes_end});
}
