/* Reads our own files under /proc, without malloc or stdio. A file that is not on procfs is
 * refused: in a chroot, anyone may have written it.
 */
#include "common/sys/sys.h"
#include "libraf/scan/scan.h"

#include <string.h>

int proc_open(const char *path)
{
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return fd;
    struct statfs64 system = {0};
    if (sys_fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
        return fd;
    sys_close(fd);
    return -1;
}

bool proc_each_line(const char *path, void (*visit)(const char *, void *), void *context)
{
    int fd = proc_open(path);
    if (fd < 0)
        return false;
    char *buffer = scratch_take(), line[48];
    long count = -1;
    for (size_t length = 0; buffer && (count = SYS(read, fd, buffer, SCRATCH_SIZE)) > 0;) {
        for (long i = 0; i < count; i++) {
            if (buffer[i] == '\n') {
                line[length] = '\0';
                visit(line, context);
                length = 0;
            } else if (length + 1 < sizeof line) {
                line[length++] = buffer[i];
            }
        }
    }
    scratch_return(buffer);
    sys_close(fd);
    return count == 0;
}

static void clear_if_equal(const char *line, void *context)
{
    const char **missing = context;
    if (*missing && strcmp(line, *missing) == 0)
        *missing = NULL;
}

bool proc_status_has(const char *line)
{
    return proc_each_line("/proc/self/status", clear_if_equal, &line) && !line;
}
