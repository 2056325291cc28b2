/* Finding the old canary in frames, and replacing it. No other thread may be running. Functions
 * that return a string return NULL, or the reason why nothing was changed. */
#pragma once

#include "libraf/canary.h"
#include "libraf/stacks/stacks.h"

#define MAY_BE_DATA "a word that equals the canary may be data, which a renewal would change"
#define SCAN_FORBIDDEN "a memory scan is needed, but the program's seccomp filter forbids it"

/* matches.c tells a frame's canary from data that has the same value. */

/* Replaces the canaries on a stack, from the live frame `first` up to `end`. `*committed` is set
 * before the first write. A repair that finds it set is finishing an interrupted one, and cannot
 * refuse. */
const char *matches_replace_in_frames(const struct frame *first, uintptr_t end, uintptr_t fresh,
                                      volatile bool *committed);

/* Replaces every match. Returns false if some lay in a row, as only data does. */
bool matches_replace_all(struct span span, uintptr_t fresh);

/* memory.c scans many stacks, or all private memory. */

/* Replaces the canary in the scope and on `new_stack`, which may be empty, and puts `fresh` in
 * force. If that changes data and is not `committed`, it is undone. */
const char *memory_scan(enum scope scope, struct span new_stack, uintptr_t fresh, bool committed);

/* Whether the program's seccomp filter forbids a call that the scan cannot do without. */
bool memory_scan_is_forbidden(enum scope scope);

/* Whether SCOPE_LISTED_STACKS covers the address. */
bool memory_is_known_stack(uintptr_t address);

/* pages.c asks the kernel about pages. */

#define PAGES_PER_BATCH 512

/* How to tell which pages the process may have written to. */
struct pages {
    enum { FROM_PAGEMAP, FROM_MINCORE, FROM_NOTHING } source;
    int pagemap;     /* negative, or the caller's to close */
    uint64_t *batch; /* room for PAGES_PER_BATCH */
};

struct pages pages_open(uint64_t *batch);

/* Visits the readable runs of such pages. In doubt, a page is visited. */
typedef void page_visitor(struct span run, void *context);
void pages_visit(const struct pages *pages, struct span region, page_visitor *visit, void *context);

/* Whether these whole pages can be used without a fault. */
bool pages_readable(struct span span);
bool pages_writable(struct span page);

/* Whether a write to this page would reach other processes. In doubt, it would not. */
bool pages_shared(struct span page);

/* proc.c reads our own files under /proc. Any thread may. */

/* Returns a descriptor, or a negative number if the file is missing or is not the kernel's. */
int proc_open(const char *path);

/* Passes on the first bytes of each line. Returns false if the end was not reached. */
bool proc_each_line(const char *path, void (*visit)(const char *, void *), void *context);

/* Whether /proc/self/status has this line. */
bool proc_status_has(const char *line);
