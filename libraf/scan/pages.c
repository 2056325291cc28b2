#include "libraf/scan/pages.h"

#include "common/sys/readable.h"
#include "common/sys/sys.h"
#include "libraf/scan/proc.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define NEVER_MAPPED ((const void *)(UINTPTR_MAX - 1))

#define ENTRY_PRESENT (1ULL << 63)
#define ENTRY_SWAPPED (1ULL << 62)
#define ENTRY_FILE (1ULL << 61)

/* Linux 6.7's PAGEMAP_SCAN, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, reported;
};
struct scan_region {
    uint64_t start, end, categories;
};
#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT_OR_SWAPPED (1 << 3 | 1 << 4)
#define WORTH_SKIPPING (64UL << 20)

/* A process that has changed its uid may not open its own pagemap. mincore serves then, except
 * that it misses swapped pages and that common seccomp policies kill its caller. */
struct pages pages_open(uint64_t *batch)
{
    struct pages pages = {FROM_PAGEMAP, proc_open("/proc/self/pagemap"), getauxval(AT_PAGESZ),
                          batch};
    if (pages.pagemap < 0 || sandbox_forbids(SYS_pread64)) {
        bool usable = proc_status("VmSwap:") == 0 && proc_status("Seccomp:") <= 0;
        pages.source = usable ? FROM_MINCORE : FROM_NOTHING;
    }
    return pages;
}

void pages_close(const struct pages *pages)
{
    if (pages->pagemap >= 0)
        sys_close(pages->pagemap);
}

/* Before Linux 5.14 the kernel rejects the advice, even for no page at all. */
static bool is_unknown_advice(long result)
{
    return result == -EINVAL && SYS(madvise, 0, 0, MADV_POPULATE_READ) == -EINVAL;
}

/* The madvise fails for guard regions, device memory, and pages past the end of a file. */
bool pages_readable(struct span span)
{
    long result = SYS(madvise, span.begin, span_size(span), MADV_POPULATE_READ);
    if (is_unknown_advice(result))
        return !memory_is_readable(NEVER_MAPPED, 1) && /* or else a filter is answering */
               memory_is_readable((const void *)span.begin, span_size(span));
    return result == 0;
}

/* The kernel makes the private copy of the page that our write would have faulted for. The futex
 * call adds zero to a word. */
bool pages_writable(struct span page)
{
    long result = SYS(madvise, page.begin, span_size(page), MADV_POPULATE_WRITE);
    if (is_unknown_advice(result))
        result = SYS(futex, &result, FUTEX_WAKE_OP_PRIVATE, 0, 0, page.begin,
                     FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    return result != -EINVAL && result != -EFAULT;
}

/* With an old size of zero, mremap duplicates a shared mapping and refuses a private one. */
bool pages_shared(struct span page)
{
    long copy = SYS(mremap, page.begin, 0, span_size(page), MREMAP_MAYMOVE);
    if (sys_failed(copy))
        return false;
    SYS(munmap, copy, span_size(page));
    return true;
}

static bool load_batch(const struct pages *pages, uintptr_t begin, size_t count)
{
    if (pages->source == FROM_MINCORE)
        return SYS(mincore, begin, count * pages->page_size, pages->batch) == 0;
    long size = (long)(count * sizeof *pages->batch);
    uintptr_t offset = begin / pages->page_size * sizeof *pages->batch;
    return pages->source == FROM_PAGEMAP &&
           SYS(pread64, pages->pagemap, pages->batch, size, offset) == size;
}

static bool maybe_written(const struct pages *pages, size_t index)
{
    if (pages->source == FROM_MINCORE)
        return ((const unsigned char *)pages->batch)[index] & 1;
    uint64_t entry = pages->batch[index];
    return entry & (ENTRY_PRESENT | ENTRY_SWAPPED) && !(entry & ENTRY_FILE);
}

static void visit_run(const struct pages *pages, struct span run, void (*visit)(struct span))
{
    if (pages_readable(run)) {
        visit(run);
        return;
    }
    for (uintptr_t at = run.begin; at < run.end; at += pages->page_size) {
        struct span page = {at, at + pages->page_size};
        if (pages_readable(page))
            visit(page);
    }
}

/* Returns whether any page may have been written, and so was visited. */
static bool visit_batch(const struct pages *pages, struct span span, void (*visit)(struct span))
{
    size_t count = (span.end - span.begin) / pages->page_size;
    if (!load_batch(pages, span.begin, count)) {
        visit_run(pages, span, visit);
        return true;
    }
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        uintptr_t begin = span.begin + i * pages->page_size, end = begin;
        for (; i < count && maybe_written(pages, i); i++)
            end += pages->page_size;
        if (end > begin) {
            visit_run(pages, (struct span){begin, end}, visit);
            any = true;
        }
    }
    return any;
}

/* Returns an address in the span, or its end, below which no page has been touched. */
static uintptr_t skip_untouched(const struct pages *pages, struct span span)
{
    if (pages->source != FROM_PAGEMAP || span.end - span.begin < WORTH_SKIPPING)
        return span.begin;
    struct scan_region first = {0};
    struct scan_request request = {.size = sizeof request,
                                   .start = span.begin,
                                   .end = span.end,
                                   .regions = (uintptr_t)&first,
                                   .region_count = 1,
                                   .max_pages = 1,
                                   .any_of = SCAN_PRESENT_OR_SWAPPED,
                                   .reported = SCAN_PRESENT_OR_SWAPPED};
    long found = SYS(ioctl, pages->pagemap, SCAN_PAGEMAP, &request);
    if (found < 0)
        return span.begin;
    return found ? first.start : span.end;
}

void pages_visit(const struct pages *pages, struct span mapping, void (*visit)(struct span))
{
    uintptr_t step = PAGES_PER_BATCH * pages->page_size;
    while (mapping.begin < mapping.end) {
        struct span batch = mapping;
        if (span_size(mapping) > step)
            batch.end = batch.begin + step;
        mapping.begin = batch.end;
        if (!visit_batch(pages, batch, visit))
            mapping.begin = skip_untouched(pages, mapping);
    }
}
