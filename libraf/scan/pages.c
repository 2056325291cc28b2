/* Asks the kernel which pages the process has written to, and whether they can be touched.
 *
 * A page that is wrongly skipped costs a child, and one that is wrongly visited only costs time. So
 * a page is skipped only if the kernel calls it unused, or does not call it readable.
 */
#include "common/sys/sys.h"
#include "libraf/scan/scan.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/param.h>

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
    int pagemap = proc_open("/proc/self/pagemap");
    if (pagemap >= 0 && !sandbox_forbids(SYS_pread64))
        return (struct pages){FROM_PAGEMAP, pagemap, batch};
    bool usable = proc_status_has("VmSwap:\t       0 kB") && proc_status_has("Seccomp:\t0");
    return (struct pages){usable ? FROM_MINCORE : FROM_NOTHING, pagemap, batch};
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

/* The madvise does the copy-on-write that our store would cause. An older kernel is made to add
 * zero to a word of the page, which fails if that is read-only. */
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
    uintptr_t page = (uintptr_t)getpagesize();
    if (pages->source == FROM_MINCORE)
        return SYS(mincore, begin, count * page, pages->batch) == 0;
    size_t size = count * sizeof *pages->batch, offset = begin / page * sizeof *pages->batch;
    return pages->source == FROM_PAGEMAP &&
           SYS(pread64, pages->pagemap, pages->batch, size, offset) == (long)size;
}

static bool maybe_written(const struct pages *pages, size_t index)
{
    if (pages->source == FROM_MINCORE)
        return ((const unsigned char *)pages->batch)[index] & 1;
    uint64_t entry = pages->batch[index];
    return entry & (ENTRY_PRESENT | ENTRY_SWAPPED) && !(entry & ENTRY_FILE);
}

static void visit_readable(struct span run, page_visitor *visit, void *context)
{
    if (pages_readable(run)) {
        visit(run, context);
        return;
    }
    for (uintptr_t at = run.begin, page = (uintptr_t)getpagesize(); at < run.end; at += page)
        if (pages_readable((struct span){at, at + page}))
            visit((struct span){at, at + page}, context);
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

void pages_visit(const struct pages *pages, struct span region, page_visitor *visit, void *context)
{
    uintptr_t page = (uintptr_t)getpagesize();
    while (region.begin < region.end) {
        size_t count = MIN(span_size(region) / page, PAGES_PER_BATCH);
        bool known = load_batch(pages, region.begin, count), any = false;
        for (size_t first = 0, end = 0; first < count; first = ++end) {
            while (end < count && (!known || maybe_written(pages, end)))
                end++;
            struct span run = {region.begin + first * page, region.begin + end * page};
            if (end > first)
                visit_readable(run, visit, context);
            any |= end > first;
        }
        region.begin += count * page;
        if (!any)
            region.begin = skip_untouched(pages, region);
    }
}
