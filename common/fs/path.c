#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>

#define PROC_ROOT_INODE 1
#define MAJOR_BITS 0xfff00

/* In a chroot, /proc may be a directory or a link that a user made. Nobody can make a file
 * system's root without mounting one, and a mount point cannot be renamed away. Linux's own inode
 * number shows that with no descriptor; gVisor has another. */
bool path_proc_is_mounted(void)
{
    struct inode proc;
    return inode_at(AT_FDCWD, "/proc", AT_SYMLINK_NOFOLLOW, &proc) == 0 && S_ISDIR(proc.mode) &&
           (proc.device & MAJOR_BITS) == 0 &&
           (proc.number == PROC_ROOT_INODE || sys_is_procfs("/proc"));
}

bool path_is_proc_device(uint64_t device)
{
    struct inode proc;
    return path_proc_is_mounted() && inode_at(AT_FDCWD, "/proc", 0, &proc) == 0 &&
           proc.device == device;
}

static void name_descriptor(int fd, struct proc_name *name)
{
    struct text text = text_in(name->text, sizeof name->text);
    text_add(&text, fd == AT_FDCWD ? "/proc/thread-self/cwd" : "/proc/thread-self/fd/");
    if (fd != AT_FDCWD)
        text_add_number(&text, (unsigned)fd, 10);
}

static long read_absolute_link(const char *link, char *out, size_t size)
{
    long length = SYS(readlinkat, AT_FDCWD, link, out, size);
    if (length < 0)
        return length;
    if ((size_t)length == size)
        return -ENAMETOOLONG;
    out[length] = '\0';
    return out[0] == '/' ? length : -ENOENT;
}

long path_of_descriptor(int fd, char *out, size_t size)
{
    if (fd != AT_FDCWD) {
        struct proc_name name;
        name_descriptor(fd, &name);
        if (path_proc_is_mounted())
            return read_absolute_link(name.text, out, size);
        return -ENOENT;
    }
    long length = SYS(getcwd, out, size);
    if (length < 0)
        return length;
    return out[0] == '/' ? length - 1 : -ENOENT;
}

static void add_components(struct text *text, const char *path, bool physical)
{
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (physical && length == 2 && path[0] == '.' && path[1] == '.') {
            const char *slash = memrchr(text->data, '/', text->length);
            text->length = slash ? (size_t)(slash - text->data) : 0;
            text->data[text->length] = '\0';
        } else if (length > 1 || *path != '.') {
            text_add(text, "/");
            text_add_bytes(text, path, length);
        }
        path += length;
    }
}

static bool join(int dirfd, const char *path, bool physical, char *out, size_t size)
{
    struct text text = text_in(out, size);
    long base = path[0] == '/' ? 0 : path_of_descriptor(dirfd, out, size);
    if (base >= 0) {
        text.length = base > 1 ? (size_t)base : 0;
        add_components(&text, path, physical);
        if (text.length == 0)
            text_add(&text, "/");
        if (!text.cut)
            return true;
    }
    text = text_in(out, size);
    text_add(&text, path);
    return false;
}

bool path_absolute(int dirfd, const char *path, char *out, size_t size)
{
    return join(dirfd, path, false, out, size);
}

bool path_physical(int dirfd, const char *path, char *out, size_t size)
{
    return join(dirfd, path, true, out, size);
}

/* The name can be missing from a genuine /proc, if that belongs to another pid namespace. */
bool path_through_proc(int fd, struct proc_name *name)
{
    char text[1];
    name_descriptor(fd, name);
    return path_proc_is_mounted() &&
           SYS(readlinkat, AT_FDCWD, "/proc/thread-self", text, sizeof text) > 0;
}

bool path_is_under(const char *path, const char *directory)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

bool path_of_executable(char *out, size_t size)
{
    return path_proc_is_mounted() && read_absolute_link("/proc/self/exe", out, size) > 0;
}
