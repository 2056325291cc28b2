#include "hardshim/status/canary.h"

#include "hardshim/status/arch/arch.h"
#include "hardshim/status/memory.h"

#include <errno.h>

int canary_read(pid_t thread, uint64_t *canary)
{
    struct place place = {0};
    int error = arch_locate_canary(thread, &place);
    *canary = 0;
    if (error)
        return error;
    return read_memory(thread, place.address, canary, place.size) ? 0 : errno;
}
