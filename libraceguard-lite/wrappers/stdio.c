/* fopen and its kin open their file by a call that cannot be wrapped. So the guard opens it, and
 * libc makes the stream: with fdopen where that understands the mode, and otherwise by opening
 * /dev/null in the same mode, after which the descriptor is exchanged.
 */
#include "common/fs/fs.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <mntent.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#define PLACEHOLDER "/dev/null"
#define FOPEN_READS 7  /* letters of a mode that libc's fopen looks at */
#define FDOPEN_READS 5 /* and its fdopen */
#define MODE_SIZE 64
#define STREAM_CLOEXEC 64 /* how libc notes "e" in a stream; fdopen does not */

typedef FILE *fopen_function(const char *path, const char *mode);
typedef FILE *freopen_function(const char *path, const char *mode, FILE *stream);

/* How much of a mode fopen takes for letters. From glibc 2.38 they end where ",ccs=" begins. */
static size_t letters_in(const char *mode)
{
    size_t count = strnlen(mode, FOPEN_READS);
    const char *comma = memchr(mode, ',', count);
    return comma && libc_is_at_least(38) ? (size_t)(comma - mode) : count;
}

/* Returns -1 for a mode that is left to libc. */
static int flags_of(const char *mode)
{
    if (is_null(mode) || !mode[0] || !strchr("rwa", mode[0]) || strlen(mode) >= MODE_SIZE)
        return -1;
    int flags = O_RDONLY;
    if (mode[0] == 'w')
        flags = O_WRONLY | O_CREAT | O_TRUNC;
    else if (mode[0] == 'a')
        flags = O_WRONLY | O_CREAT | O_APPEND;
    for (size_t i = 1, count = letters_in(mode); i < count; i++) {
        if (mode[i] == '+')
            flags = (flags & ~O_ACCMODE) | O_RDWR;
        else if (mode[i] == 'x')
            flags |= O_EXCL;
        else if (mode[i] == 'e')
            flags |= O_CLOEXEC;
    }
    return flags;
}

static bool fdopen_understands(const char *mode)
{
    return strlen(mode) <= FDOPEN_READS && !strpbrk(mode, "cm,");
}

static const char *without_exclusive(const char *mode, char copy[MODE_SIZE])
{
    memcpy(copy, mode, strlen(mode) + 1);
    for (size_t i = 1, count = letters_in(mode); i < count; i++)
        if (copy[i] == 'x')
            copy[i] = 'b';
    return copy;
}

static bool placeholder_exists(void)
{
    struct inode null;
    return inode_at(AT_FDCWD, PLACEHOLDER, AT_SYMLINK_NOFOLLOW, &null) == 0 &&
           inode_is_null_device(&null);
}

/* As libc does: "a" starts at the end of the file, "a+" reads from its start. */
static int open_for_stream(const char *path, const char *mode, int flags, const void *next)
{
    if (flags < 0)
        return ORIGINAL_CALL;
    bool cancellable = !memchr(mode, 'c', letters_in(mode));
    int fd = guard_open_stream(HERE(path), flags, next, cancellable);
    if (fd >= 0 && (flags & O_APPEND) && (flags & O_ACCMODE) == O_WRONLY) {
        int saved = errno;
        lseek64(fd, 0, SEEK_END);
        errno = saved;
    }
    return fd;
}

/* A placeholder costs more than a walk, which mostly shows that libc may open the file itself. */
static const void *next_for_placeholder(int flags, const void *real)
{
    return flags & O_ACCMODE ? real : NULL;
}

/* The file has been judged and opened, but libc must now open it again by name. */
static int give_up_descriptor(int fd, const char *path, int flags)
{
    sys_close(fd);
    if (!(flags & O_ACCMODE) && !process_is_set_id() && !rule_is_on(RULE_FOREIGN_READ))
        return ORIGINAL_CALL;
    if (process_is_set_id() && placeholder_exists())
        return -EMFILE;
    report_unguarded(HERE(path), "this stream needs " PLACEHOLDER " and a spare descriptor");
    return ORIGINAL_CALL;
}

static bool can_use_placeholder(void)
{
    int spare = sys_open(AT_FDCWD, "/", O_PATH, 0);
    if (spare >= 0)
        sys_close(spare);
    return spare >= 0 && placeholder_exists();
}

/* Setting the field, where dup2 would need a close, keeps the host's POSIX locks on the file. */
static FILE *stream_over_placeholder(int fd, const char *mode, fopen_function *real)
{
    FILE *stream = real(PLACEHOLDER, mode);
    if (stream) {
        SYS(fcntl, fd, F_SETFD, SYS(fcntl, stream->_fileno, F_GETFD));
        sys_close(stream->_fileno);
        stream->_fileno = fd;
    }
    return stream;
}

static FILE *passed(FILE *stream, const char *path, int flags)
{
    if (stream && flags >= 0)
        note_opened(HERE(path), flags, -1);
    return stream;
}

static FILE *guard_fopen(const char *path, const char *mode, int implied, fopen_function *real)
{
    char copy[MODE_SIZE];
    int flags = flags_of(mode) | implied;
    bool needs_placeholder = flags >= 0 && !fdopen_understands(mode);
    const void *next = real;
    if (needs_placeholder)
        next = next_for_placeholder(flags, real);
    int fd = open_for_stream(path, mode, flags, next);
    if (fd >= 0 && needs_placeholder && !can_use_placeholder()) {
        fd = give_up_descriptor(fd, path, flags);
        mode = without_exclusive(mode, copy);
    }
    if (fd == ORIGINAL_CALL)
        return passed(real(path, mode), path, flags);
    if (as_libc(fd) < 0)
        return NULL;
    FILE *stream;
    if (needs_placeholder)
        stream = stream_over_placeholder(fd, without_exclusive(mode, copy), real);
    else
        stream = fdopen(fd, mode);
    if (!stream)
        sys_close(fd);
    else if ((flags & O_CLOEXEC) && !needs_placeholder)
        stream->_flags2 |= STREAM_CLOEXEC;
    return stream;
}

/* If the stream's own descriptor had been closed, the new file may have taken its number. */
static FILE *reopen_onto(int fd, const char *mode, FILE *stream, freopen_function *real)
{
    if (fd == stream->_fileno) {
        int moved = (int)SYS(fcntl, fd, F_DUPFD_CLOEXEC, 0);
        sys_close(fd);
        fd = moved;
    }
    stream = real(PLACEHOLDER, mode, stream);
    if (stream) {
        bool closes_on_exec = SYS(fcntl, stream->_fileno, F_GETFD) == FD_CLOEXEC;
        SYS(dup3, fd, stream->_fileno, closes_on_exec ? O_CLOEXEC : 0);
    }
    sys_close(fd);
    return stream;
}

static FILE *guard_freopen(const char *path, const char *mode, FILE *stream, int implied,
                           freopen_function *real)
{
    char copy[MODE_SIZE];
    struct proc_name own;
    /* With no path, libc opens the stream's file again by this name. */
    if (is_null(path) && restriction_of(stream->_fileno).rules &&
        path_through_proc(stream->_fileno, &own))
        path = own.text;
    int flags = is_null(path) ? -1 : flags_of(mode) | implied;
    /* What is buffered must land before the same file is truncated. */
    if (flags >= 0 && __fpending(stream))
        (void)fflush(stream);
    int fd = open_for_stream(path, mode, flags, next_for_placeholder(flags, real));
    if (fd >= 0 && !can_use_placeholder()) {
        fd = give_up_descriptor(fd, path, flags);
        mode = without_exclusive(mode, copy);
    }
    if (fd == ORIGINAL_CALL)
        return passed(real(path, mode, stream), path, flags);
    if (fd >= 0)
        return reopen_onto(fd, without_exclusive(mode, copy), stream, real);
    /* A freopen that fails closes the stream. */
    real("", "r", stream);
    errno = -fd;
    return NULL;
}

#define FOPEN(function, implied)                                                                   \
    WRAP(FILE *, function, (const char *path, const char *mode),                                   \
         guard_fopen(path, mode, implied, REAL(function)))
#define FREOPEN(function, implied)                                                                 \
    WRAP(FILE *, function, (const char *path, const char *mode, FILE *stream),                     \
         guard_freopen(path, mode, stream, implied, REAL(function)))

FOPEN(fopen, 0)
FOPEN(fopen64, O_LARGEFILE)
FOPEN(_IO_fopen, 0)
FREOPEN(freopen, 0)
FREOPEN(freopen64, O_LARGEFILE)

/* libc's own is fopen with "ce" added to the mode, and no locking. */
WRAPPER FILE *setmntent(const char *path, const char *mode)
{
    char longer[MODE_SIZE];
    memcpy(mempcpy(longer, mode, strnlen(mode, MODE_SIZE - 4)), "ce", sizeof "ce");
    FILE *stream = guard_fopen(path, longer, 0, REAL(fopen));
    if (stream)
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}

WRAPPER __typeof__(setmntent) __setmntent __THROW __attribute__((alias("setmntent")));
