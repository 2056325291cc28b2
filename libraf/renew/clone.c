/* clone() and syscall(), which run no atfork handlers.
 *
 * 1. A child that was given its own TLS returns through this file, so no frame here has a canary.
 * 2. Most callers of syscall() pass fewer than seven arguments. The stack slots of the rest belong
 *    to the caller, so we may read them but never write them, not even with the same value.
 * 3. A raw clone or vfork that shares memory would destroy any frame of ours, so it gets none.
 */
#include "common/preload/real.h"
#include "common/preload/trampoline.h"
#include "common/preload/watch.h"
#include "common/sys/kernel.h"
#include "libraf/renew/renew.h"
#include "libraf/stacks/stacks.h"

#include <sched.h>
#include <stdarg.h>

#define OWN_TLS "the child was given its own thread-local storage"
#define OWN_STACK "a raw clone onto a new stack never returns to this library"

DECLARE_REAL(clone);
DECLARE_REAL(syscall);

struct child {
    int (*function)(void *);
    void *argument;
    struct frame origin;
    uintptr_t top;
};

/* The parent's frames are repaired too: Chromium's children longjmp back to them. */
static int enter_child(void *argument)
{
    struct child child = *(struct child *)argument;
    repair_note_new_stack(&child.origin, child.top);
    renew_in_child();
    repair_note_new_stack(&child.origin, 0);
    return child.function(child.argument);
}

WRAPPER int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list list;
    va_start(list, argument);
    pid_t *parent_tid = va_arg(list, pid_t *);
    void *tls = va_arg(list, void *);
    pid_t *child_tid = va_arg(list, pid_t *);
    va_end(list);

    /* A stack that was mapped for a child is not a coroutine's. */
    if ((uintptr_t)stack % (uintptr_t)getpagesize() == 0)
        stack_list_remove((struct span){0, (uintptr_t)stack}, STACK_PLAIN);
    if (!function || !stack || flags & (CLONE_VM | CLONE_SETTLS)) {
        int pid = REAL(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
        if (pid > 0 && !(flags & CLONE_VM))
            report_canary_kept(OWN_TLS);
        return pid;
    }
    start_once();
    struct child child = {.function = function, .argument = argument, .top = (uintptr_t)stack};
    frame_of_caller(&child.origin);
    renew_before_fork();
    int pid = REAL(clone)(enter_child, stack, flags, &child, parent_tid, tls, child_tid);
    renew_in_parent();
    return pid;
}

WRAPPER extern __typeof__(clone) __clone __attribute__((alias("clone"), nothrow, leaf));

/* Every clone3 counts, since its flags lie behind a pointer that may be bad. */
static bool is_fork(long number, long flags)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone3 || (number == SYS_clone && !(flags & CLONE_VM));
}

static void after_raw_fork(long pid, long number, long a, long b)
{
    uint64_t flags = 0, stack = 0;
    if (number == SYS_clone) {
        flags = (unsigned long)a;
        stack = (unsigned long)b;
    } else if (number == SYS_clone3 && pid >= 0) { /* until then the pointer may be bad */
        flags = ((const struct clone3_arguments *)a)->flags;
        stack = ((const struct clone3_arguments *)a)->stack;
    }
    if (pid != 0)
        renew_in_parent();
    else if (!(flags & (CLONE_VM | CLONE_SETTLS)))
        renew_in_child();
    if (pid > 0 && !(flags & CLONE_VM) && (flags & CLONE_SETTLS || stack))
        report_canary_kept(flags & CLONE_SETTLS ? OWN_TLS : OWN_STACK);
}

/* Unlike named parameters, these leave the compiler no slot to reuse for a tail call. */
static long watched_syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);

    if (sandbox_is_request(number, a, b, c))
        return sandbox_request(REAL(syscall), number, a, b, c, d, e);
    if (is_fork(number, a)) {
        start_once();
        renew_before_fork();
        long pid = REAL(syscall)(number, a, b, c, d, e, f);
        after_raw_fork(pid, number, a, b);
        return pid;
    }
    mappings_before(number, a, b, c, d);
    long result = REAL(syscall)(number, a, b, c, d, e, f);
    mappings_after(number, result, b, c, d);
    if (number == SYS_sigaltstack && result == 0 && a)
        coroutines_note_signal_stack((const stack_t *)a);
    return result;
}

__attribute__((used)) static void *before_syscall(long number, long a, long b, long c)
{
    bool watched = is_fork(number, a) || sandbox_is_request(number, a, b, c) || number == SYS_map ||
                   number == SYS_munmap || number == SYS_mprotect || number == SYS_pkey_mprotect ||
                   number == SYS_madvise || number == SYS_sigaltstack;
    return watched ? (void *)watched_syscall : (void *)REAL(syscall);
}

__asm__("trampoline syscall, before_syscall");
