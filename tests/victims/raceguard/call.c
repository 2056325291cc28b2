/* Makes the libc calls that its input names, one for each line, and answers each with a line:
 *
 *     function TAB path TAB text TAB number   ->   result errno
 *
 * `text` is a second path or a stdio mode, and `number` the flags or mode. The *at forms work
 * under the directory given by "at". What is opened for writing gets "overwritten". Between two
 * lines the test can change the file system, which holds any race window open.
 */
#include "../old_libc.h"
#include "common/preload/probes.h"

#include <dirent.h>
#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <utime.h>

int __open(const char *path, int flags, ...);
int __open64(const char *path, int flags, ...);
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int dirfd, const char *path, int flags);
int __openat64_2(int dirfd, const char *path, int flags);
int __xmknod(int version, const char *path, mode_t mode, dev_t *device);
int __xmknodat(int version, int dirfd, const char *path, mode_t mode, dev_t *device);
FILE *_IO_fopen(const char *path, const char *mode);
FILE *__setmntent(const char *path, const char *mode);

#ifdef __x86_64__
#define STAT_VERSION 1
#define MKNOD_VERSION 0
#elif defined(__i386__)
#define STAT_VERSION 3
#define MKNOD_VERSION 1
#else
#define STAT_VERSION 0
#define MKNOD_VERSION 0
#endif

static int at = AT_FDCWD;
static char *function, *path, *text;
static int number;

static int use(int fd)
{
    if (fd < 0)
        return -1;
    int flags = fcntl(fd, F_GETFL);
    if ((flags & O_ACCMODE) != O_RDONLY && write(fd, "overwritten", strlen("overwritten")) < 0)
        errno = 0;
    return close(fd);
}

static int use_stream(FILE *stream)
{
    if (!stream)
        return -1;
    use(dup(fileno(stream)));
    return fclose(stream);
}

/* glibc has it from 2.43, and a library of ours may. `text` holds the resolve flags. */
int libc_openat2(int dirfd, const char *name, const struct open_how *how,
                 size_t size) __asm__("openat2") __attribute__((weak));

static int open_resolving(void)
{
    struct open_how how = {.flags = (unsigned)number,
                           .mode = number & O_CREAT ? 0644 : 0,
                           .resolve = strtoul(text, NULL, 10)};
    /* Any rename or mount on the machine makes a confined ".." ask for another try. */
    for (int saved = errno;; errno = saved) {
        int fd = libc_openat2 ? libc_openat2(at, path, &how, sizeof how)
                              : (int)syscall(SYS_openat2, at, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN)
            return fd;
    }
}

static FILE *spare_stream(void)
{
    return fdopen(dup(STDERR_FILENO), "w");
}

static int bind_path(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    int result = bind(fd, (struct sockaddr *)&address, sizeof address);
    close(fd);
    return result;
}

#define CALL(name, expression)                                                                     \
    if (strcmp(function, #name) == 0) {                                                            \
        *result = (expression);                                                                    \
        return true;                                                                               \
    }
#define PLAIN(name, ...) CALL(name, name(__VA_ARGS__))
#define OPENS(name, ...) CALL(name, use(name(__VA_ARGS__)))
#define STREAMS(name, ...) CALL(name, use_stream(name(__VA_ARGS__)))

static bool probes(int *result)
{
    static struct stat st;
    static struct stat64 st64;
    static struct statx stx;
    PLAIN(stat, path, &st)
    PLAIN(stat64, path, &st64)
    PLAIN(lstat, path, &st)
    PLAIN(lstat64, path, &st64)
    PLAIN(fstatat, at, path, &st, number)
    PLAIN(fstatat64, at, path, &st64, number)
    PLAIN(statx, at, path, number, STATX_BASIC_STATS, &stx)
    PLAIN(__xstat, STAT_VERSION, path, &st)
    PLAIN(__xstat64, STAT_VERSION, path, &st64)
    PLAIN(__lxstat, STAT_VERSION, path, &st)
    PLAIN(__lxstat64, STAT_VERSION, path, &st64)
    PLAIN(__fxstatat, STAT_VERSION, at, path, &st, number)
    PLAIN(__fxstatat64, STAT_VERSION, at, path, &st64, number)
    PLAIN(access, path, number)
    PLAIN(eaccess, path, number)
    PLAIN(euidaccess, path, number)
    PLAIN(faccessat, at, path, number, *text ? AT_EACCESS : 0)
    return false;
}

static bool opens(int *result)
{
    OPENS(open, path, number, 0644)
    OPENS(open64, path, number, 0644)
    OPENS(__open, path, number, 0644)
    OPENS(__open64, path, number, 0644)
    OPENS(openat, at, path, number, 0644)
    OPENS(openat64, at, path, number, 0644)
    CALL(openat2, use(open_resolving()))
    OPENS(__open_2, path, number)
    OPENS(__open64_2, path, number)
    OPENS(__openat_2, at, path, number)
    OPENS(__openat64_2, at, path, number)
    OPENS(creat, path, 0644)
    OPENS(creat64, path, 0644)
    STREAMS(fopen, path, text)
    STREAMS(fopen64, path, text)
    STREAMS(_IO_fopen, path, text)
    STREAMS(setmntent, path, text)
    STREAMS(__setmntent, path, text)
    STREAMS(freopen, path, text, spare_stream())
    STREAMS(freopen64, path, text, spare_stream())
    return false;
}

static bool creates(int *result)
{
    dev_t none = 0;
    PLAIN(mkdir, path, 0755)
    PLAIN(mkdirat, at, path, 0755)
    PLAIN(mkfifo, path, 0644)
    PLAIN(mkfifoat, at, path, 0644)
    PLAIN(mknod, path, S_IFREG | 0644, 0)
    PLAIN(mknodat, at, path, S_IFREG | 0644, 0)
    PLAIN(__xmknod, MKNOD_VERSION, path, S_IFREG | 0644, &none)
    PLAIN(__xmknodat, MKNOD_VERSION, at, path, S_IFREG | 0644, &none)
    PLAIN(link, text, path)
    PLAIN(linkat, at, text, at, path, number)
    PLAIN(symlink, text, path)
    PLAIN(symlinkat, text, at, path)
    PLAIN(rename, text, path)
    PLAIN(renameat, at, text, at, path)
    PLAIN(renameat2, at, text, at, path, (unsigned)number)
    CALL(bind, bind_path())
    OPENS(mkstemp, path)
    OPENS(mkstemp64, path)
    OPENS(mkostemp, path, number)
    OPENS(mkostemp64, path, number)
    OPENS(mkstemps, path, 0)
    OPENS(mkstemps64, path, 0)
    OPENS(mkostemps, path, 0, number)
    OPENS(mkostemps64, path, 0, number)
    CALL(mkdtemp, mkdtemp(path) ? 0 : -1)
    return false;
}

static bool changes(int *result)
{
    static const struct timeval micro[2] = {{1, 0}, {1, 0}};
    static const struct timespec nano[2] = {{1, 0}, {1, 0}};
    PLAIN(chmod, path, 0777)
    PLAIN(lchmod, path, 0777)
    PLAIN(fchmod, open(path, O_RDONLY), 0777)
    PLAIN(fchmodat, at, path, 0777, number)
    PLAIN(chown, path, -1, 1)
    PLAIN(lchown, path, -1, 1)
    PLAIN(fchownat, at, path, -1, 1, number)
    PLAIN(truncate, path, 0)
    PLAIN(truncate64, path, 0)
    PLAIN(utime, path, &(struct utimbuf){1, 1})
    PLAIN(utimes, path, micro)
    PLAIN(lutimes, path, micro)
    PLAIN(futimesat, at, path, micro)
    PLAIN(utimensat, at, path, nano, number)
    PLAIN(setxattr, path, "user.new", "", 0, 0)
    PLAIN(lsetxattr, path, "user.new", "", 0, 0)
    PLAIN(removexattr, path, "user.old")
    PLAIN(lremovexattr, path, "user.old")
    PLAIN(unlink, path)
    PLAIN(unlinkat, at, path, number)
    PLAIN(remove, path)
    PLAIN(rmdir, path)
    return false;
}

static int close_directory(DIR *directory)
{
    return directory ? closedir(directory) : -1;
}

/* The answer comes first, since the new program knows nothing of the request. */
static int become(char *program)
{
    puts("0 0");
    (void)fflush(stdout);
    execl(program, program, NULL);
    _exit(127);
}

static bool others(int *result)
{
    PLAIN(chdir, path)
    PLAIN(setenv, path, text, 1)
    CALL(exec, become(path))
    CALL(opendir, close_directory(opendir(path)))
    CALL(at, (at = (int)syscall(SYS_openat, AT_FDCWD, path, O_PATH)) < 0 ? -1 : 0)
    return false;
}

int main(void)
{
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        char *rest = line;
        function = strsep(&rest, "\t");
        path = strsep(&rest, "\t");
        text = strsep(&rest, "\t");
        number = rest ? (int)strtol(rest, NULL, 10) : 0;
        int result = 0;
        errno = 0;
        if (!rest || !(probes(&result) || opens(&result) || creates(&result) || changes(&result) ||
                       others(&result)))
            break;
        printf("%d %d\n", result, errno);
        (void)fflush(stdout);
    }
    free(line);
    return !feof(stdin);
}
