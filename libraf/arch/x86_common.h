/* On both x86 processors the canary is always writable, and TLS lies below the descriptor. */
#pragma once

/* In the thread control block, at %fs on x86-64 and at %gs on i386. */
#define CANARY_OFFSET (5 * WORD)

static inline bool canary_unlock_is_forbidden(void)
{
    return false;
}

static inline bool canary_unlock(struct canary_lock *lock)
{
    (void)lock;
    return true;
}

static inline void canary_relock(const struct canary_lock *lock)
{
    (void)lock;
}

/* Its first word is its own address. gcc has no __builtin_thread_pointer before version 11. */
static inline uintptr_t thread_descriptor(void)
{
    uintptr_t descriptor;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(descriptor));
#else
    __asm__("mov %%gs:0, %0" : "=r"(descriptor));
#endif
    return descriptor;
}

static inline size_t tls_above_descriptor(void)
{
    return 0;
}
