/* aarch64 keeps one canary for all threads, in __stack_chk_guard. The loader defines it, on a page
 * that is read-only after start-up. A program that is not position-independent has a copy, which
 * every library then uses, on a page that may be either read-only or shared with its variables.
 */
#include "common/sys/sys.h"
#include "libraf/arch/arch.h"

#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define OR_WITH_ZERO FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)

extern uintptr_t __stack_chk_guard __attribute__((visibility("default")));

uintptr_t *canary_slot(void)
{
    return &__stack_chk_guard;
}

static long canary_page(void)
{
    return (long)canary_slot() & -(long)getpagesize();
}

bool canary_unlock_is_forbidden(void)
{
    long slot = (long)canary_slot(), page = canary_page();
    return sandbox_forbids_call(SYS_futex,
                                (long[6]){slot, FUTEX_WAKE_OP_PRIVATE, 0, 0, slot, OR_WITH_ZERO}) ||
           sandbox_forbids_call(SYS_mprotect, (long[6]){page, getpagesize(), PROT_READ}) ||
           sandbox_forbids_call(SYS_mprotect,
                                (long[6]){page, getpagesize(), PROT_READ | PROT_WRITE});
}

/* Signals wait, or a handler that jumped away would leave the page writable. */
bool canary_unlock(struct canary_lock *lock)
{
    if (canary_unlock_is_forbidden())
        return false;
    /* The kernel writes the word back unchanged, and so tells whether it can be written. */
    long probe =
        SYS(futex, canary_slot(), FUTEX_WAKE_OP_PRIVATE, 0, 0, canary_slot(), OR_WITH_ZERO);
    if (probe != -EFAULT)
        return probe >= 0;

    uint64_t all = ~0ULL;
    lock->blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &lock->signals, KERNEL_SIGSET_SIZE) == 0;
    lock->opened = SYS(mprotect, canary_page(), getpagesize(), PROT_READ | PROT_WRITE) == 0;
    if (!lock->opened)
        canary_relock(lock);
    return lock->opened;
}

void canary_relock(const struct canary_lock *lock)
{
    if (lock->opened)
        SYS(mprotect, canary_page(), getpagesize(), PROT_READ);
    if (lock->blocked)
        SYS(rt_sigprocmask, SIG_SETMASK, &lock->signals, NULL, KERNEL_SIGSET_SIZE);
}

bool canary_looks_random(void)
{
    int32_t upper_half;
    __asm__ volatile("ldr %w0, [%1, #4]" : "=r"(upper_half) : "r"(canary_slot()) : "memory");
    return upper_half != 0 && upper_half != -1;
}

uintptr_t canary_find(uintptr_t begin, uintptr_t end)
{
    __asm__ volatile("   ldr x9, [%[slot]]\n"
                     "   b 2f\n"
                     "1: ldr x10, [%[at]]\n"
                     "   cmp x10, x9\n"
                     "   b.eq 3f\n"
                     "   add %[at], %[at], #8\n"
                     "2: cmp %[at], %[end]\n"
                     "   b.lo 1b\n"
                     "3: mov x9, xzr\n"
                     "   mov x10, xzr\n"
                     : [at] "+&r"(begin)
                     : [end] "r"(end), [slot] "r"(canary_slot())
                     : "x9", "x10", "cc", "memory");
    return begin;
}

void canary_install(uintptr_t fresh)
{
    __asm__ volatile("str %0, [%1]" : : "r"(fresh), "r"(canary_slot()) : "memory");
}

__attribute__((noinline)) uintptr_t stack_pointer(void)
{
    uintptr_t address;
    __asm__ volatile("mov %0, sp" : "=r"(address));
    return address;
}

__attribute__((noinline)) void frame_of_caller(struct frame *frame)
{
    *frame = (struct frame){.sp = (uintptr_t)__builtin_dwarf_cfa()};
}

/* Compilers load and store the canary here in too many ways to find it from a function's code. */
bool frame_unwind(struct frame *frame, uintptr_t stack_end, struct frame_layout *layout)
{
    (void)frame, (void)stack_end, (void)layout;
    return false;
}

void frames_replace_missed(struct span span, uintptr_t fresh)
{
    (void)span, (void)fresh;
}

uintptr_t thread_descriptor(void)
{
    return (uintptr_t)pthread_self();
}

static int add_tls(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + 2 * object->dlpi_phdr[i].p_align;
    return 0;
}

size_t tls_above_descriptor(void)
{
    size_t total = 0;
    dl_iterate_phdr(add_tls, &total);
    return total;
}

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl makecontext\n"
        ".type makecontext, %function\n"
        "makecontext:\n"
        "   .cfi_startproc\n"
        "   hint 34\n" /* bti c */
        "   stp x29, x30, [sp, #-80]!\n"
        "   .cfi_adjust_cfa_offset 80\n"
        "   .cfi_rel_offset x29, 0\n"
        "   .cfi_rel_offset x30, 8\n"
        "   mov x29, sp\n"
        "   stp x0, x1, [sp, #16]\n"
        "   stp x2, x3, [sp, #32]\n"
        "   stp x4, x5, [sp, #48]\n"
        "   stp x6, x7, [sp, #64]\n"
        "   bl before_makecontext\n"
        "   mov x16, x0\n"
        "   ldp x0, x1, [sp, #16]\n"
        "   ldp x2, x3, [sp, #32]\n"
        "   ldp x4, x5, [sp, #48]\n"
        "   ldp x6, x7, [sp, #64]\n"
        "   ldp x29, x30, [sp], #80\n"
        "   .cfi_adjust_cfa_offset -80\n"
        "   .cfi_restore x29\n"
        "   .cfi_restore x30\n"
        "   br x16\n"
        "   .cfi_endproc\n"
        ".size makecontext, . - makecontext\n"
        ".popsection\n");
