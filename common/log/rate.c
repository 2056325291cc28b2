#include "common/log/rate.h"

#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <time.h>

#define EVENTS_PER_WINDOW 20
#define WINDOW_SECONDS 5
#define SUBJECTS 512

static struct {
    pid_t pid; /* a forked child starts afresh */
    uint32_t window_start, sent, dropped;
} rate;

/* A subject that another has pushed out is only logged once more. */
LARGE uint32_t delivered_subjects[SUBJECTS];

static uint32_t *slot_of(uint64_t subject)
{
    return &delivered_subjects[subject % SUBJECTS];
}

static uint32_t tag_of(uint64_t subject)
{
    return (uint32_t)(subject >> 32) | 1;
}

bool rate_admits(pid_t pid, uint64_t subject)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    bool inherited = __atomic_exchange_n(&rate.pid, pid, __ATOMIC_RELAXED) != pid;
    if (inherited)
        __atomic_store_n(&rate.dropped, 0, __ATOMIC_RELAXED);
    uint32_t age = (uint32_t)now.tv_sec - __atomic_load_n(&rate.window_start, __ATOMIC_RELAXED);
    if (inherited || age >= WINDOW_SECONDS) {
        __atomic_store_n(&rate.window_start, (uint32_t)now.tv_sec, __ATOMIC_RELAXED);
        __atomic_store_n(&rate.sent, 0, __ATOMIC_RELAXED);
    }
    if (__atomic_fetch_add(&rate.sent, 1, __ATOMIC_RELAXED) < EVENTS_PER_WINDOW)
        return true;
    if (subject && *slot_of(subject) != tag_of(subject))
        return true;
    rate_note_lost(1);
    return false;
}

void rate_note_delivered(uint64_t subject)
{
    if (subject)
        *slot_of(subject) = tag_of(subject);
}

void rate_note_lost(uint32_t count)
{
    __atomic_fetch_add(&rate.dropped, count, __ATOMIC_RELAXED);
}

bool rate_has_dropped(void)
{
    return rate.dropped && rate.pid == sys_getpid();
}

uint32_t rate_take_dropped(pid_t pid)
{
    if (rate.pid == pid)
        return __atomic_exchange_n(&rate.dropped, 0, __ATOMIC_RELAXED);
    return 0;
}
