/* Recognises loaded code that needs a memory scan, such as a runtime that copies stacks. */
#pragma once

#include <stdbool.h>

void runtimes_start(void);

/* Takes no lock, so no other thread may be running. */
bool runtimes_need_memory_scan(void);
