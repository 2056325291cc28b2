/* On both x86 processors the canary is always writable, and TLS lies below the descriptor. */
#pragma once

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

static inline uintptr_t thread_descriptor(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static inline size_t tls_above_descriptor(void)
{
    return 0;
}
