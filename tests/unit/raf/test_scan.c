#include "libraf/scan/scan.h"

#include <criterion/criterion.h>
#include <sys/mman.h>

#define WORDS 40
#define FRESH 0x1122334455667700UL
#define PAGE 4096UL

static void check_replacement(size_t begin, size_t end, size_t match)
{
    static uintptr_t words[WORDS] __attribute__((aligned(64)));
    uintptr_t canary = *canary_slot(), near_misses[] = {canary ^ 0x100, canary ^ 1UL << 63, 0};
    for (size_t i = 0; i < WORDS; i++)
        words[i] = i == match ? canary : near_misses[(i / 8) % 3];

    matches_replace_all((struct span){(uintptr_t)&words[begin], (uintptr_t)&words[end]}, FRESH);

    uintptr_t at_match = begin <= match && match < end ? FRESH : canary;
    for (size_t i = 0; i < WORDS; i++)
        if (words[i] != (i == match ? at_match : near_misses[(i / 8) % 3]))
            cr_assert_fail("word %zu, with a match at %zu and range [%zu, %zu)", i, match, begin,
                           end);
}

Test(replace, changes_exactly_the_matches_in_range)
{
    for (size_t begin = 0; begin < WORDS; begin++)
        for (size_t end = begin; end < WORDS; end++)
            for (size_t match = 0; match < WORDS; match++)
                check_replacement(begin, end, match);
}

/* The search passes over blocks of several sizes, from wherever it starts. */
Test(find, returns_the_first_match_at_any_place)
{
    enum { COUNT = 3 * 4096 };
    static uintptr_t words[COUNT] __attribute__((aligned(32768)));
    uintptr_t end = (uintptr_t)&words[COUNT];
    for (size_t match = 0; match < COUNT; match++) {
        uintptr_t at = (uintptr_t)&words[match], begin = (uintptr_t)&words[match % 3 * match / 3];
        words[match / 2] = *canary_slot() ^ 0x100;
        words[match] = *canary_slot();
        if (canary_find(begin, end) != at || canary_find(at + WORD, end) != end ||
            canary_find(begin, at) != at)
            cr_assert_fail("a match at word %zu", match);
        words[match] = words[match / 2] = 0;
    }
}

static size_t pages_seen, marks_seen;

static void count(struct span span, void *unused)
{
    (void)unused;
    for (uintptr_t at = span.begin; at < span.end; at += PAGE) {
        pages_seen++;
        marks_seen += *(const char *)at == 1;
    }
}

/* Marks pages at both ends, across a batch boundary, and after a long gap. */
static void visit_sparse_mapping(struct pages *pages, size_t page_count)
{
    size_t size = page_count * PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(memory, MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    const size_t marked[] = {0, PAGES_PER_BATCH - 1, PAGES_PER_BATCH, page_count / 2 + 3,
                             page_count - 1};
    for (size_t i = 0; i < sizeof marked / sizeof *marked; i++)
        memory[marked[i] * PAGE] = 1;
    pages_visit(pages, (struct span){(uintptr_t)memory, (uintptr_t)memory + size}, count, NULL);
    cr_expect_eq(marks_seen, 5);
}

static uint64_t batch[PAGES_PER_BATCH];

Test(pages, pagemap_skips_untouched_pages)
{
    struct pages pages = pages_open(batch);
    cr_assert_eq(pages.source, FROM_PAGEMAP);
    visit_sparse_mapping(&pages, 1 << 18);
    cr_expect_eq(pages_seen, 5);
}

Test(pages, mincore_skips_untouched_pages)
{
    visit_sparse_mapping(&(struct pages){FROM_MINCORE, -1, batch}, 1 << 18);
    cr_expect_eq(pages_seen, 5);
}

Test(pages, with_no_source_every_page_is_visited)
{
    visit_sparse_mapping(&(struct pages){FROM_NOTHING, -1, batch}, 2000);
    cr_expect_eq(pages_seen, 2000);
}
