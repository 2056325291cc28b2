/* How a program makes part of its own heap or stack unreadable. */
#include "common/real.h"
#include "libraceguard-lite/guard/readable.h"

#include <sys/mman.h>

DECLARE_REAL(mprotect);
WRAPPER int mprotect(void *start, size_t size, int mode)
{
    readable_note_protection(start, size);
    return REAL(mprotect)(start, size, mode);
}

DECLARE_REAL(pkey_mprotect);
WRAPPER int pkey_mprotect(void *start, size_t size, int mode, int key)
{
    readable_note_protection(start, size);
    return REAL(pkey_mprotect)(start, size, mode, key);
}
