/* Recognising loaded code that switches or copies stacks without saying where they are. */
#pragma once

#include <stdbool.h>

void runtimes_start(void);

/* Takes no lock, so no other thread may be running. */
bool runtimes_present(void);
