#include "libraf/renew/hints.h"

#include "common/sys/sys.h"

struct hints {
    uintptr_t checked_objects;
    char missed_frames;
};

static struct hints *shared, copy;

/* The shared page is mapped at start-up, so that libraf adds no system call to a fork. */
void hints_start(void)
{
    shared = sys_map(sizeof *shared, MAP_SHARED | MAP_ANONYMOUS, -1);
}

/* Only a change is written: a write would make each fork copy our page. */
void hints_before_fork(void)
{
    if (!shared)
        return;
    uintptr_t checked_objects = __atomic_load_n(&shared->checked_objects, __ATOMIC_RELAXED);
    if (checked_objects != hints_checked_objects())
        __atomic_store_n(&copy.checked_objects, checked_objects, __ATOMIC_RELAXED);
    if (!hints_missed_frames() && __atomic_load_n(&shared->missed_frames, __ATOMIC_RELAXED))
        __atomic_store_n(&copy.missed_frames, true, __ATOMIC_RELAXED);
}

bool hints_set_missed_frames(void)
{
    return shared && !__atomic_test_and_set(&shared->missed_frames, __ATOMIC_RELAXED);
}

bool hints_missed_frames(void)
{
    return __atomic_load_n(&copy.missed_frames, __ATOMIC_RELAXED);
}

void hints_set_checked_objects(uintptr_t fingerprint)
{
    if (shared)
        __atomic_store_n(&shared->checked_objects, fingerprint, __ATOMIC_RELAXED);
}

uintptr_t hints_checked_objects(void)
{
    return __atomic_load_n(&copy.checked_objects, __ATOMIC_RELAXED);
}
