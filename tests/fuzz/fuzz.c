#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declared here because each compiler packages its own header for it. */
void __sanitizer_set_death_callback(void (*callback)(void)); // NOLINT

static unsigned long seed;
static struct {
    const char *kind;
    unsigned long count;
} tally[16];

size_t below(size_t limit)
{
    return (size_t)lrand48() % limit;
}

static void name_seed(void)
{
    fprintf(stderr, "failed with seed %lu\n", seed);
}

void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s\n", line, condition);
    name_seed();
    _Exit(1);
}

static void count(const char *kind)
{
    size_t i = 0;
    while (tally[i].kind && strcmp(tally[i].kind, kind) != 0)
        CHECK(++i < COUNT(tally));
    tally[i].kind = kind;
    tally[i].count++;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    __sanitizer_set_death_callback(name_seed);
    seed = strtoul(argv[1], NULL, 10);
    for (unsigned long end = seed + strtoul(argv[2], NULL, 10); seed < end; seed++) {
        srand48((long)(seed * 2654435761U));
        count(fuzz_round());
    }
    for (size_t i = 0; i < COUNT(tally) && tally[i].kind; i++)
        printf("%s %lu\n", tally[i].kind, tally[i].count);
    return 0;
}
