/* clone() and syscall(), which run no atfork handlers. */
#include "common/preload/real.h"
#include "common/preload/watch.h"
#include "common/sys/kernel.h"
#include "libraf/arch/arch.h"
#include "libraf/renew/renew.h"
#include "libraf/renew/repair.h"
#include "libraf/renew/sandbox.h"
#include "libraf/renew/start.h"
#include "libraf/stacks/mappings.h"
#include "libraf/stacks/stack_list.h"
#include "libraf/stacks/stacks.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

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
            renew_report_kept(OWN_TLS);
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

struct syscall_args {
    long number;
    union {
        long value;
        const void *pointer;
    } first, second, third;
    long fourth, fifth, sixth;
};

static long pass_on(const struct syscall_args *call)
{
    return REAL(syscall)(call->number, call->first.value, call->second.value, call->third.value,
                         call->fourth, call->fifth, call->sixth);
}

/* Only for a call that has succeeded: until then clone3's pointer may be bad. */
static uint64_t flags_of(const struct syscall_args *call)
{
    if (call->number == SYS_clone3)
        return ((const struct clone3_arguments *)call->first.pointer)->flags;
    if (call->number == SYS_clone)
        return (unsigned long)call->first.value;
    return 0;
}

static bool has_new_stack(const struct syscall_args *call)
{
    if (call->number == SYS_clone3)
        return ((const struct clone3_arguments *)call->first.pointer)->stack != 0;
    return call->number == SYS_clone && call->second.pointer;
}

/* A child with its own TLS returns through here, so nothing on its way may read the canary. */
static long raw_fork(const struct syscall_args *call)
{
    start_once();
    renew_before_fork();
    long pid = pass_on(call);
    uint64_t flags = pid < 0 ? 0 : flags_of(call);
    if (pid == 0) {
        if (!(flags & (CLONE_VM | CLONE_SETTLS)))
            renew_in_child();
        return 0;
    }
    renew_in_parent();
    if (pid > 0 && !(flags & CLONE_VM) && (flags & CLONE_SETTLS || has_new_stack(call)))
        renew_report_kept(flags & CLONE_SETTLS ? OWN_TLS : OWN_STACK);
    return pid;
}

static long raw_sigaltstack(const struct syscall_args *call)
{
    long result = pass_on(call);
    if (result == 0 && call->first.pointer)
        stacks_note_signal_stack(call->first.pointer);
    return result;
}

static long raw_seccomp(const struct syscall_args *call)
{
    return sandbox_request(REAL(syscall), call->number, call->first.value, call->second.value,
                           call->third.value, call->fourth, call->fifth);
}

static long raw_mapping(const struct syscall_args *call)
{
    long size = call->second.value, third = call->third.value;
    mappings_before(call->number, call->first.value, size, third, call->fourth);
    long result = pass_on(call);
    mappings_after(call->number, result, size, third, call->fourth);
    return result;
}

typedef long handler(const struct syscall_args *call);

static handler *handler_for(long number, long first, long second, long third)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return raw_fork;
#endif
    if (number == SYS_clone3 || (number == SYS_clone && !(first & CLONE_VM)))
        return raw_fork;
    if (number == SYS_sigaltstack)
        return raw_sigaltstack;
    if (number == SYS_mprotect || number == SYS_pkey_mprotect || number == SYS_map ||
        number == SYS_munmap || number == SYS_madvise)
        return raw_mapping;
    if (sandbox_is_request(number, first, second, third))
        return raw_seccomp;
    return NULL;
}

__attribute__((noinline)) static long handle(long number, long a, long b, long c, long d, long e,
                                             long f)
{
    return handler_for(number, a, b, c)(&(struct syscall_args){number, {a}, {b}, {c}, d, e, f});
}

#ifdef __i386__
/* Arguments travel on the stack. The compiler may write to a fixed parameter's slot, which is part
 * of the caller's frame when fewer were passed. */
WRAPPER long syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);
    if (handler_for(number, a, b, c))
        return handle(number, a, b, c, d, e, f);
    return REAL(syscall)(number, a, b, c, d, e, f);
}
#else
/* With fixed parameters, a call that is not ours ends in a jump and sees no frame of ours. */
WRAPPER long wrap_syscall(long number, long a, long b, long c, long d, long e,
                          long f) __asm__("syscall");

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (handler_for(number, a, b, c))
        return handle(number, a, b, c, d, e, f);
    return REAL(syscall)(number, a, b, c, d, e, f);
}
#endif
