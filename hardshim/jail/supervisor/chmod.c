/* A set-id file that the program left in a share would give its caller's rights to whoever runs it.
 * So a chmod of such a file succeeds without those bits, and tar, cp -a and make install go on.
 * Directories, and files that end with the jail, are harmless and get them.
 *
 * The filter cannot tell these apart, so every chmod with a set-id bit comes here. It is never left
 * to the kernel: we open the file, and judge and change the one that we hold. */
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd/" /* through which libc changes a mode without following */

static _Atomic bool has_dropped_bits;

static int open_descriptor(const struct request *request, int number)
{
    int fd = open(request_proc(request, "fd/%d", number), O_PATH);
    return fd < 0 ? -EBADF : fd;
}

static int open_named(const struct request *request, int directory, uint64_t name)
{
    char path[PATH_MAX];
    if (!request_read_path(request, directory, name, path))
        return -EPERM;
    if (matches_glob(OWN_DESCRIPTORS "+([0-9])", path))
        return open_descriptor(request, (int)strtol(path + strlen(OWN_DESCRIPTORS), NULL, 10));
    return request_open(request, path, true);
}

static bool ends_with_jail(const struct request *request, dev_t device)
{
    bool found = false;
    for (const char *const *directory = private_directories; *directory && !found; directory++) {
        struct stat status;
        int fd = view_share_at(*directory) ? -1 : request_open(request, *directory, false);
        found = fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == device;
        close(fd);
    }
    return found;
}

/* Root's supervisor has capabilities that the program lacks, so it makes the kernel's checks. */
static int change_mode(const struct request *request, int fd, mode_t mode)
{
    char link[64];
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_uid != geteuid())
        return -EPERM;
    bool is_harmless = S_ISDIR(status.st_mode) || ends_with_jail(request, status.st_dev);
    if (!is_harmless)
        mode &= ~(mode_t)(S_ISUID | S_ISGID);
    if (status.st_gid != getegid() && !group_member(status.st_gid))
        mode &= ~(mode_t)S_ISGID;
    snprintf(link, sizeof link, OWN_DESCRIPTORS "%d", fd);
    int result = request_is_pending(request) ? error_of(chmod(link, mode)) : -EPERM;
    if (result == 0 && !is_harmless)
        has_dropped_bits = true;
    return result;
}

void report_dropped_set_id_bits(void)
{
    if (has_dropped_bits)
        say("warning: the jail asked for setuid or setgid bits on shared files, which were not "
            "set");
}

int on_chmod(const struct request *request)
{
    const __u64 *arguments = request->call.data.args;
    int number = request->call.data.nr, fd;
    mode_t mode = (mode_t)arguments[number == SYS_fchmodat ? 2 : 1];
    if (!(mode & (S_ISUID | S_ISGID))) /* only --learn watches it */
        return CONTINUE_IN_KERNEL;
    if (number == SYS_fchmod)
        fd = open_descriptor(request, (int)arguments[0]);
    else if (number == SYS_fchmodat)
        fd = open_named(request, (int)arguments[0], arguments[1]);
    else
        fd = open_named(request, AT_FDCWD, arguments[0]);
    int result = fd < 0 ? fd : change_mode(request, fd, mode);
    close(fd);
    return result;
}
