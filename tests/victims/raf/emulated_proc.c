/* Preloaded into qemu-user, which serves /proc/self/maps from a memfd that libraf rightly
 * distrusts. Reporting that file as procfs lets the tests run a memory scan. */
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

int fstatfs64(int fd, struct statfs64 *system)
{
    int result = (int)syscall(SYS_fstatfs, fd, system);
    if (result == 0 && system->f_type == TMPFS_MAGIC)
        system->f_type = PROC_SUPER_MAGIC;
    return result;
}
