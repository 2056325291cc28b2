/* Buffers too large for a small stack, without malloc or locks. */
#pragma once

#define SCRATCH_SIZE 8192

/* Returns SCRATCH_SIZE bytes, or NULL if memory has run out. Both keep errno. */
void *scratch_take(void);
void scratch_return(void *buffer);
