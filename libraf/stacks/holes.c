#include "libraf/stacks/holes.h"

#include "libraf/stacks/stacks.h"

/* The lowest address is kept complemented, so that both bounds start at zero and only rise. */
static uintptr_t not_lowest, highest;

void holes_note(struct span pages)
{
    if (stacks_may_have_frames_in(pages)) {
        atomic_max(&not_lowest, ~pages.begin);
        atomic_max(&highest, pages.end);
    }
}

bool holes_possible(struct span span)
{
    return spans_overlap(span, (struct span){~__atomic_load_n(&not_lowest, __ATOMIC_RELAXED),
                                             __atomic_load_n(&highest, __ATOMIC_RELAXED)});
}
