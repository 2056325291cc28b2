#include "hardshim/status/memory.h"

#include <errno.h>
#include <sys/uio.h>

bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)address, size};
    errno = EFAULT; /* for a short read */
    return process_vm_readv(thread, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
