/* What the test programs do differently on each processor. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#if __has_attribute(no_stack_protector)
#define UNGUARDED __attribute__((no_stack_protector))
#define THREAD_POINTER __builtin_thread_pointer()
#else /* gcc before 11 */
#define UNGUARDED __attribute__((optimize("no-stack-protector")))
#define THREAD_POINTER ((void *)pthread_self()) /* on x86 */
#endif

#if defined(__x86_64__)
#define CANARY "%%fs:0x28"
#define CALLEE_SAVED "r15"

static inline long hidden_call(long number, long a, long b, const void *c)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}
#elif defined(__i386__)
#define CANARY "%%gs:0x14"
#define CALLEE_SAVED "edi"

static inline long hidden_call(long number, long a, long b, const void *c)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
    return number;
}
#else
#define CALLEE_SAVED "x27"

static inline long hidden_call(long number, long a, long b, const void *c)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register const void *x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}
#endif

#ifdef CANARY
#define LOAD_CANARY(into) __asm__ volatile("mov " CANARY ", %0" : "=r"(into))
#define COMPLEMENT(word) __asm__ volatile("not %0" : "+r"(word))

UNGUARDED static inline void set_canary(uintptr_t value)
{
    __asm__ volatile("mov %0, " CANARY : : "r"(value) : "memory");
}
#else
extern uintptr_t __stack_chk_guard;

#define LOAD_CANARY(into) __asm__ volatile("ldr %0, [%1]" : "=r"(into) : "r"(&__stack_chk_guard))
#define COMPLEMENT(word) __asm__ volatile("mvn %0, %0" : "+r"(word))

/* The page is left writable. */
UNGUARDED static inline void set_canary(uintptr_t value)
{
    uintptr_t page = (uintptr_t)&__stack_chk_guard & -(uintptr_t)getpagesize();
    mprotect((void *)page, 1, PROT_READ | PROT_WRITE);
    *(volatile uintptr_t *)&__stack_chk_guard = value;
}
#endif
