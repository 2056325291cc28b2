/* Whether live frames may exist away from the stack in use. */
#pragma once

#include <stdbool.h>

void coroutines_start(void);

/* It takes no lock, so another thread must not be unloading a library. */
bool coroutines_possible(void);

/* Safe beside other threads, at the price of missing a runtime that was opened late. */
bool coroutines_known(void);
