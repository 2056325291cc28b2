/* Which guards a process has mapped, and whether their files are still in place. */
#include "hardshim/status/files.h"
#include "hardshim/status/modes.h"
#include "hardshim/status/process.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *link_text(const char *path)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    if (length < 0)
        return "";
    return format("%.*s", (int)length, text);
}

/* The maps name a file from our root if the process shares our mounts, and otherwise from the top
 * of its own. NULL if the process has since shut itself away from the file with chroot. */
static const char *way_to(pid_t thread, const char *path)
{
    if (strcmp(link_text(format("/proc/%d/ns/mnt", thread)), link_text("/proc/self/ns/mnt")) == 0)
        return path;
    const char *root = link_text(format("/proc/%d/root", thread));
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || path[length] != '/')
        return NULL;
    return format("/proc/%d/root%s", thread, path + length);
}

/* On btrfs and overlayfs, stat and the maps disagree on the device and the inode's upper bits. */
static bool is_replaced(pid_t thread, const char *path, uint64_t inode)
{
    struct stat now;
    const char *way = way_to(thread, path);
    return way && stat(way, &now) == 0 && (uint32_t)now.st_ino != (uint32_t)inode;
}

/* The line is "RANGE PERMISSIONS OFFSET DEVICE INODE   PATH". */
static void read_mapping(struct process *process, char *line)
{
    char *range = strsep(&line, " ");
    const char *permissions = strsep(&line, " ");
    strsep(&line, " ");
    strsep(&line, " ");
    if (!line)
        return;
    uint64_t inode = strtoull(line, &line, 10);
    const char *path = line + strspn(line, " "), *name = basename(path);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        const char *expected = library_file_name(guard);
        if (strncmp(name, expected, strlen(expected)) != 0)
            continue;
        if (strcmp(permissions, "r--p") == 0) {
            uintptr_t begin = strtoull(range, &range, 16), end = strtoull(range + 1, NULL, 16);
            modes_read(process->thread, begin, end, &process->modes[guard]);
        }
        if (!strchr(permissions, 'x'))
            return;
        /* A suffix is " (deleted)", or that of a copy which was moved aside. */
        bool stale = name[strlen(expected)] || is_replaced(process->thread, path, inode);
        if (stale || !process->copies[guard])
            process->copies[guard] = format("%s", path);
        if (stale)
            process->stale |= 1U << guard;
        else
            process->current |= 1U << guard;
    }
}

/* Root without CAP_SYS_PTRACE, as in a container, may still read them as the process's owner. */
static char *read_maps_text(const char *path)
{
    struct stat file;
    char *text = read_text(path);
    if (text || errno != EACCES || geteuid() != 0 || stat(path, &file) != 0)
        return text;
    setfsgid(file.st_gid);
    setfsuid(file.st_uid);
    text = read_text(path);
    int error = errno;
    setfsuid(0);
    setfsgid(getegid());
    errno = error;
    return text;
}

int process_read_maps(struct process *process)
{
    char *text = read_maps_text(format("/proc/%d/maps", process->thread));
    if (!text)
        return errno;
    int error = *text ? 0 : ESRCH;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        read_mapping(process, line);
    free(text);
    return error;
}
