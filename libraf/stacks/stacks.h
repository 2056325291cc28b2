/* Which memory may hold live frames. All of it keeps errno and, unless it says otherwise, is safe
 * across threads, in signal handlers and across a fork. */
#pragma once

#include "libraf/span.h"

#include <signal.h>
#include <sys/syscall.h>

/* stacks.c knows the stacks that the kernel and glibc made. */

void stacks_start(void);
struct span stacks_main(void);

/* The calling thread's stack if pthread_create made it, and otherwise an empty span. */
struct span stacks_created(void);

/* The calling thread's ordinary stack if the address is on it, and otherwise an empty span. */
struct span stacks_find(uintptr_t address);

/* Records the calling thread's signal stack, and returns the previous one. */
struct span stacks_set_signal_stack(struct span stack);

/* A hole is a page of a live frame that has lost some access, such as a guard page in a local
 * array. A stack repair would fault on it. The first function takes any pages about to lose it. */
void holes_note(struct span pages);
bool holes_possible(struct span span);

/* list.c holds the memory that the program seems to have made into stacks. An entry may be wrong
 * or stale, so whoever reads its pages asks the kernel about them first. */

enum stack_kind {
    STACK_PLAIN,
    STACK_OF_CONTEXT, /* it was given to makecontext */
    STACK_GUESSED,    /* it begins with a guard page, and may end early */
};

/* Stacks that end in the same page are one entry. */
void stack_list_add(struct span stack, enum stack_kind kind);

/* Drops the entry that ends where `memory` ends, if it lies wholly inside. */
void stack_list_remove(struct span memory, enum stack_kind kind);

/* `*cursor` starts at zero. Returns false after the last entry. */
bool stack_list_next(size_t *cursor, struct span *pages, bool *is_guessed);

extern atomic_uint stack_list_length;
extern atomic_bool stack_list_is_incomplete; /* frames may lie outside the listed stacks */

/* mappings.c finds such stacks. Its functions take a system call's number and first four
 * arguments; the second has the result in place of the address. Where there is an mmap2, the older
 * call takes its arguments in memory. */
#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif
void mappings_before(long number, long address, long size, long third, long fourth);
void mappings_after(long number, long result, long size, long third, long fourth);

/* hints.c keeps a shared page, on which a child leaves hints for every later fork of the program.
 * A hostile child can write anything there, so no hint may make a child keep its canary. */

struct hints {
    _Atomic uintptr_t checked_objects; /* a fingerprint of objects that need no memory scan */
    atomic_uchar missed_frames;        /* a child died of a frame that only such a scan finds */
};

/* Children read the private copy that is taken before each fork, as the page would cost a fault. */
extern struct hints *shared_hints, hints;
void hints_start(void);
void hints_before_fork(void);

/* runtimes.c recognises loaded code that needs a memory scan. No other thread may be running. */

void runtimes_start(void);
bool runtimes_need_memory_scan(void);

/* coroutines.c watches makecontext and sigaltstack, and concludes where frames may be. */

enum scope {
    SCOPE_OWN_STACK,
    SCOPE_LISTED_STACKS, /* also the main stack, and the listed ones */
    SCOPE_ALL_MEMORY,
};

/* Unless the calling thread is `alone`, this misses what runtimes.c would find. */
enum scope coroutines_scope(bool alone);

/* For what the calling thread has successfully passed to sigaltstack. */
void coroutines_note_signal_stack(const stack_t *stack);
