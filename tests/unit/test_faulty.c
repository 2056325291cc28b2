/* Each test here has a defect that only a sanitizer sees, and must therefore fail the run. */
#include <criterion/criterion.h>
#include <limits.h>
#include <stdlib.h>

static char *volatile block;
static volatile int number = INT_MAX;

Test(faulty, none)
{
    cr_assert_eq(number, INT_MAX);
}

Test(faulty, overflow)
{
    block = malloc(1);
    block[1] = 0;
    free(block);
}

Test(faulty, undefined)
{
    number = number + 1;
}

Test(faulty, leak)
{
    for (int i = 0; i < 100; i++)
        block = malloc(1);
}
