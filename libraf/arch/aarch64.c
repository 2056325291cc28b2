/* aarch64 keeps one canary for all threads, in __stack_chk_guard. The loader defines it, on a page
 * that is read-only after start-up. A program that is not position-independent has a copy, which
 * every library then uses, on a page that may be either read-only or shared with its variables.
 */
#include "common/sys/loader.h"
#include "common/sys/sys.h"
#include "libraf/arch/arch.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>

#define READ_ONLY "the page that holds the canary cannot be made writable"
#define OR_WITH_ZERO FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)

extern uintptr_t __stack_chk_guard __attribute__((visibility("default")));

volatile uintptr_t *canary_slot(void)
{
    return &__stack_chk_guard;
}

static long canary_page(void)
{
    return (long)canary_slot() & -(long)getpagesize();
}

bool canary_write_is_forbidden(void)
{
    long slot = (long)canary_slot(), page = canary_page();
    return sandbox_forbids_call(SYS_futex,
                                (long[6]){slot, FUTEX_WAKE_OP_PRIVATE, 0, 0, slot, OR_WITH_ZERO}) ||
           sandbox_forbids_call(SYS_mprotect, (long[6]){page, getpagesize(), PROT_READ}) ||
           sandbox_forbids_call(SYS_mprotect,
                                (long[6]){page, getpagesize(), PROT_READ | PROT_WRITE});
}

const char *with_canary_writable(const char *(*repair)(void))
{
    if (canary_write_is_forbidden())
        return READ_ONLY;
    /* The kernel writes the word back unchanged, and so tells whether it can be written. */
    long probe =
        SYS(futex, canary_slot(), FUTEX_WAKE_OP_PRIVATE, 0, 0, canary_slot(), OR_WITH_ZERO);
    if (probe != -EFAULT)
        return probe >= 0 ? repair() : READ_ONLY;

    /* Signals wait, or a handler that jumped away would leave the page writable. */
    uint64_t all = ~0ULL, before = 0;
    bool blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, KERNEL_SIGSET_SIZE) == 0;
    const char *error = READ_ONLY;
    if (SYS(mprotect, canary_page(), getpagesize(), PROT_READ | PROT_WRITE) == 0) {
        error = repair();
        SYS(mprotect, canary_page(), getpagesize(), PROT_READ);
    }
    if (blocked)
        SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, KERNEL_SIGSET_SIZE);
    return error;
}

/* Code with canaries imports the variable, or is a program that has a copy of it. The loader
 * defines it without using it. */
bool object_checks_canaries(const struct link_map *object)
{
    struct symbols symbols;
    return symbols_of(object, &symbols) &&
           (symbol_is_imported(&symbols, "__stack_chk_guard") ||
            (!object->l_prev && symbol_find(&symbols, "__stack_chk_guard")));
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
