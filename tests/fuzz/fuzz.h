/* Usage of every fuzzer: NAME FIRST_SEED ROUNDS. Each round has its own seed, so that
 * "NAME SEED 1" repeats a failure. */
#pragma once

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) ((array)[below(COUNT(array))])
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

/* Each fuzzer defines this. It returns a word for the kind of case it met; those are counted. */
const char *fuzz_round(void);

size_t below(size_t limit);
_Noreturn void fail(const char *condition, int line);
