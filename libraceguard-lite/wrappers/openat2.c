/* The function that glibc 2.43 gives to the system call. */
#include "common/sys/readable.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/open.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <string.h>

/* Another name in C, so that it matters not whether or how the headers declare it. */
WRAPPER int wrap_openat2(int dirfd, const char *path, const struct open_how *how,
                         size_t size) __asm__("openat2");
DECLARE_REAL(openat2);

/* The kernel checks `how` before the directory. */
static bool is_well_formed(const char *path, const struct open_how *how, size_t size)
{
    return SYS(openat2, -1, "x", how, size) == -EBADF && name_is_valid(path) && path[0];
}

/* A later kernel may take more than we know of. */
static bool is_understood(const struct open_how *how, size_t size)
{
    for (size_t i = 3 * sizeof(uint64_t); i < size; i++)
        if (((const char *)how)[i])
            return false;
    return how->flags <= INT32_MAX;
}

/* The name by which other calls know the same file. */
static struct name name_of(int dirfd, const char *path, const struct open_how *how)
{
    if (how->resolve & RESOLVE_IN_ROOT)
        path += strspn(path, "/");
    return AT(dirfd, *path ? path : ".");
}

int wrap_openat2(int dirfd, const char *path, const struct open_how *how, size_t size)
{
    __typeof__(&wrap_openat2) real = real_function(&real_openat2);
    if (!guard_is_on() || !is_well_formed(path, how, size))
        return real(dirfd, path, how, size);

    struct open_how own = {.flags = how->flags, .mode = how->mode, .resolve = how->resolve};
    bool understood = is_understood(how, size);
    struct name name = name_of(dirfd, path, &own);
    struct outcome outcome = understood ? guard_openat2(name, &own, real) : OUTCOME(OWN_CALL);
    if (outcome.kind != OUTCOME_OWN_CALL)
        return descriptor_of(outcome);

    int fd = real(dirfd, path, how, size);
    if (fd < 0)
        return fd;
    if (understood)
        note_opened(name, (int)own.flags);
    else if (own.flags & (O_ACCMODE | O_CREAT | O_TRUNC))
        report_unguarded(name, "this openat2 resolves its path in a way that cannot be judged");
    return fd;
}
