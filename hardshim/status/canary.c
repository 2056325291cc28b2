#include "hardshim/status/canary.h"

#include "hardshim/status/arch/arch.h"

#include <errno.h>
#include <sys/uio.h>

bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)address, size};
    errno = EFAULT; /* for a short read */
    return process_vm_readv(thread, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

int canary_read(pid_t thread, uint64_t *canary)
{
    struct place place = {0};
    int error = arch_locate_canary(thread, &place);
    *canary = 0;
    if (error)
        return error;
    return read_memory(thread, place.address, canary, place.size) ? 0 : errno;
}
