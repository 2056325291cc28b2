/* Temporary files and names.
 *
 * mkstemp and its kin never follow the last component, but do follow the others. Where someone
 * could swap one of those, we pick the name and create it in the pinned directory.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#define BLANKS "XXXXXX"
#define BLANK_COUNT (sizeof BLANKS - 1)
#define DIRECTORY (-1) /* in place of open flags */

static void fill(char *blanks)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t random = (uint64_t)now.tv_nsec * UINT64_C(0x9e3779b97f4a7c15);
    SYS(getrandom, &random, sizeof random, GRND_NONBLOCK);
    for (size_t i = 0; i < BLANK_COUNT; i++, random /= sizeof letters - 1)
        blanks[i] = letters[random % (sizeof letters - 1)];
}

static int create_once(const char *template, int flags)
{
    if (flags == DIRECTORY) {
        int saved = errno;
        int result = mkdir(template, S_IRWXU) == 0 ? 0 : -errno;
        errno = saved;
        return result;
    }
    flags = (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL;
    int fd = guard_open(HERE(template), flags, S_IRUSR | S_IWUSR, NULL);
    if (fd != ORIGINAL_CALL)
        return fd;
    return (int)SYS(openat, AT_FDCWD, template, flags, S_IRUSR | S_IWUSR);
}

/* A bad template is left for libc to reject. */
static int create(char *template, int suffix, int flags)
{
    size_t length = strlen(template);
    if (suffix < 0 || length < BLANK_COUNT + (size_t)suffix)
        return ORIGINAL_CALL;
    char *blanks = template + length - BLANK_COUNT - suffix;
    if (strncmp(blanks, BLANKS, BLANK_COUNT) != 0)
        return ORIGINAL_CALL;

    struct change at;
    change_in_parent(&at, HERE(template), ACT_CREATES, NULL, NULL);
    change_release(&at);
    if (!at.pinned)
        return ORIGINAL_CALL;
    int fd = at.error ? -at.error : -EEXIST;
    for (int tries = 0; fd == -EEXIST && tries < TMP_MAX; tries++) {
        fill(blanks);
        fd = create_once(template, flags);
    }
    return fd;
}

#define TEMP_FILE(function, suffix, flags, parameters, arguments)                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        int fd = create(path, suffix, flags);                                                      \
        fd = fd == ORIGINAL_CALL ? REAL(function) arguments : as_libc(fd);                         \
        if (fd >= 0)                                                                               \
            note_created(HERE(path));                                                              \
        return fd;                                                                                 \
    }

/* clang-format off */
TEMP_FILE(mkstemp,     0,      0,                   (char *path), (path))
TEMP_FILE(mkstemp64,   0,      O_LARGEFILE,         (char *path), (path))
TEMP_FILE(mkostemp,    0,      flags,               (char *path, int flags), (path, flags))
TEMP_FILE(mkostemp64,  0,      flags | O_LARGEFILE, (char *path, int flags), (path, flags))
TEMP_FILE(mkstemps,    suffix, 0,                   (char *path, int suffix), (path, suffix))
TEMP_FILE(mkstemps64,  suffix, O_LARGEFILE,         (char *path, int suffix), (path, suffix))
TEMP_FILE(mkostemps,   suffix, flags,
          (char *path, int suffix, int flags), (path, suffix, flags))
TEMP_FILE(mkostemps64, suffix, flags | O_LARGEFILE,
          (char *path, int suffix, int flags), (path, suffix, flags))
/* clang-format on */

DECLARE_REAL(mkdtemp);
WRAPPER char *mkdtemp(char *template)
{
    int fd = create(template, 0, DIRECTORY);
    if (fd == ORIGINAL_CALL && !REAL(mkdtemp)(template))
        return NULL;
    if (fd != ORIGINAL_CALL && as_libc(fd) < 0)
        return NULL;
    note_created(HERE(template));
    if (fd == ORIGINAL_CALL)
        made_remember_directory(HERE(template), AT_SYMLINK_NOFOLLOW);
    return template;
}

/* mktemp and its kin only pick a free name, and leave creating it to the caller. */
static char *picked(char *path)
{
    if (!is_null(path) && path[0] && guard_is_on())
        misses_remember(HERE(path), MISS_TEMP_NAME, (struct probe){.time = coarse_clock()});
    return path;
}

/* clang-format off */
WRAP(char *, mktemp, (char *template), picked(REAL(mktemp)(template)))
WRAP(char *, tmpnam, (char buffer[L_tmpnam]), picked(REAL(tmpnam)(buffer)))
WRAP(char *, tmpnam_r, (char buffer[L_tmpnam]), picked(REAL(tmpnam_r)(buffer)))
WRAP(char *, tempnam, (const char *directory, const char *prefix),
     picked(REAL(tempnam)(directory, prefix)))
/* clang-format on */
