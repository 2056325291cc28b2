#include "libraf/family.h"

#include "common/sys/sys.h"

struct notes {
    uintptr_t plain_objects;
    char lost_frames;
};

static struct notes *shared, copy;

/* The shared page is mapped at start-up, so that libraf adds no system call to a fork. */
void family_start(void)
{
    shared = sys_map(sizeof *shared, MAP_SHARED | MAP_ANONYMOUS, -1);
}

/* Only a change is written: a write would make each fork copy our page. */
void family_before_fork(void)
{
    if (!shared)
        return;
    uintptr_t plain_objects = __atomic_load_n(&shared->plain_objects, __ATOMIC_RELAXED);
    if (plain_objects != family_plain_objects())
        __atomic_store_n(&copy.plain_objects, plain_objects, __ATOMIC_RELAXED);
    if (!family_has_lost_frames() && __atomic_load_n(&shared->lost_frames, __ATOMIC_RELAXED))
        __atomic_store_n(&copy.lost_frames, true, __ATOMIC_RELAXED);
}

bool family_note_lost_frames(void)
{
    return shared && !__atomic_test_and_set(&shared->lost_frames, __ATOMIC_RELAXED);
}

bool family_has_lost_frames(void)
{
    return __atomic_load_n(&copy.lost_frames, __ATOMIC_RELAXED);
}

void family_note_plain_objects(uintptr_t fingerprint)
{
    if (shared)
        __atomic_store_n(&shared->plain_objects, fingerprint, __ATOMIC_RELAXED);
}

uintptr_t family_plain_objects(void)
{
    return __atomic_load_n(&copy.plain_objects, __ATOMIC_RELAXED);
}
