/* The page on which children leave hints for later forks. stacks.h says how far it is trusted. */
#include "common/sys/sys.h"
#include "libraf/stacks/stacks.h"

struct hints *shared_hints, hints;

/* The page is mapped at start-up, so that libraf adds no system call to a fork. */
void hints_start(void)
{
    shared_hints = sys_map(sizeof *shared_hints, MAP_SHARED | MAP_ANONYMOUS, -1);
}

/* Only a change is written: a write would make each fork copy our page. */
void hints_before_fork(void)
{
    if (shared_hints && hints.checked_objects != shared_hints->checked_objects)
        hints.checked_objects = shared_hints->checked_objects;
    if (shared_hints && !hints.missed_frames && shared_hints->missed_frames)
        hints.missed_frames = true;
}
