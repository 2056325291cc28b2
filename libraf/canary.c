/* The search for the canary. It reads the canary only in halves; canary.h says why. On a 64-bit
 * processor it skips whole cache lines and blocks in which the upper half does not occur.
 */
#include "libraf/canary.h"

#define CACHE_LINE 64
#define PAGE 4096UL
#define BLOCK (8 * PAGE)

#if __SIZEOF_POINTER__ == 8
typedef const volatile int32_t half_word;
#else
typedef const volatile int16_t half_word;
#endif
typedef int32_t lanes __attribute__((vector_size(16), may_alias));
typedef int64_t lane_pairs __attribute__((vector_size(16)));

bool canary_looks_random(void)
{
    half_word *canary = (half_word *)canary_slot();
    return canary[1] != 0 && canary[1] != -1;
}

__attribute__((always_inline)) inline bool is_canary_at(uintptr_t at)
{
    half_word *word = (half_word *)at, *canary = (half_word *)canary_slot();
    return word[1] == canary[1] && word[0] == canary[0];
}

/* Looks for the upper half of a 64-bit canary in `count` cache lines that lie a page apart. */
__attribute__((always_inline)) static inline bool lines_may_match(uintptr_t first, size_t count)
{
    int32_t half = ((half_word *)canary_slot())[1];
    lanes found = {0};
    for (size_t i = 0; i < count; i++) {
        const lanes *line = (const lanes *)(first + i * PAGE);
        found |= (line[0] == half) | (line[1] == half) | (line[2] == half) | (line[3] == half);
    }
    return ((lane_pairs)found)[0] | ((lane_pairs)found)[1];
}

/* A processor fetches ahead only within a page. Reading eight pages in step keeps it busy. */
static bool block_may_match(uintptr_t block)
{
    for (uintptr_t line = block; line < block + PAGE; line += CACHE_LINE)
        if (lines_may_match(line, BLOCK / PAGE))
            return true;
    return false;
}

uintptr_t canary_find(uintptr_t at, uintptr_t end)
{
    while (at < end && !is_canary_at(at)) {
        if (WORD < 8 || at % CACHE_LINE || end - at < CACHE_LINE || lines_may_match(at, 1))
            at += WORD;
        else if (at % BLOCK || end - at < BLOCK || block_may_match(at))
            at += CACHE_LINE;
        else
            at += BLOCK;
    }
    return at;
}
