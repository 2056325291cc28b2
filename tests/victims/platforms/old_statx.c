/* Preloaded, it makes statx answer as before Linux 5.8, which does not tell the root of a mount. */
#include "common/sys/kernel.h"

#include <unistd.h>

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *status)
{
    if (syscall(SYS_statx, dirfd, path, flags, mask, status) != 0)
        return -1;
    status->stx_attributes &= ~STATX_ATTR_MOUNT_ROOT;
    status->stx_attributes_mask &= ~STATX_ATTR_MOUNT_ROOT;
    return 0;
}
