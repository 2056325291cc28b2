/* Buffers too large for a small stack, without malloc or locks. */
#pragma once

#define SCRATCH_SIZE 8192

/* Returns SCRATCH_SIZE bytes, or NULL if memory has run out. Both keep errno. */
void *scratch_take(void);
void scratch_return(void *buffer);

/* For a large array, which the linker then puts after all other variables. Those share one page,
 * where every further page that start-up touches would cost each process a fault. */
#define LARGE __attribute__((section(".bss.large")))
