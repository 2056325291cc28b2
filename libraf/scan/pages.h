/* Finding the pages of a private mapping that the process may have written to. */
#pragma once

#include "libraf/span.h"

#include <stddef.h>

#define PAGES_PER_BATCH 512

struct pages {
    enum { FROM_PAGEMAP, FROM_MINCORE, FROM_NOTHING } source;
    int pagemap;
    uintptr_t page_size;
    uint64_t *batch; /* room for PAGES_PER_BATCH */
};

struct pages pages_open(uint64_t *batch);
void pages_close(const struct pages *pages);

/* Whether these whole pages can be read without a fault. */
bool pages_readable(struct span span);

/* The same for writing to one page. */
bool pages_writable(struct span page);

/* Whether a write to this page would reach other processes. In doubt, it would not. */
bool pages_shared(struct span page);

/* Visits readable runs of pages. In doubt, a page is visited. */
void pages_visit(const struct pages *pages, struct span mapping, void (*visit)(struct span));
