#include "libraf/scan/search.h"

#include "libraf/arch/arch.h"
#include "libraf/scan/pages.h"

#include <unistd.h>

/* A processor fetches ahead only within a page. Reading eight pages in step keeps it busy. */
#define STREAMS 8
#define LINE 64

typedef uint32_t lanes __attribute__((vector_size(16), may_alias));

/* Looks for the canary's upper half alone, so that no whole copy comes to lie in our frames. */
static bool may_hold_canary(struct span span)
{
    uint32_t half = ((const volatile uint32_t *)canary_slot())[1];
    uintptr_t stride = span_size(span) / STREAMS;
    lanes found = {0};
    for (uintptr_t offset = 0; offset < stride; offset += LINE) {
        for (uintptr_t at = span.begin + offset; at < span.end; at += stride) {
            const lanes *line = (const lanes *)at;
            found |= (line[0] == half) | (line[1] == half) | (line[2] == half) | (line[3] == half);
        }
    }
    return found[0] | found[1] | found[2] | found[3];
}

void search_pages(struct span pages, void (*visit)(struct span))
{
    uintptr_t size = (uintptr_t)getpagesize();
    for (struct span block = {pages.begin, 0}; block.begin < pages.end; block.begin = block.end) {
        block.end =
            pages.end - block.begin > STREAMS * size ? block.begin + STREAMS * size : pages.end;
        if (!may_hold_canary(block))
            continue;
        for (uintptr_t at = block.begin; at < block.end; at += size) {
            struct span page = {at, at + size};
            if (may_hold_canary(page) && pages_writable(page))
                visit(page);
        }
    }
}
