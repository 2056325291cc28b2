/* The function that glibc 2.43 gives to the system call. */
#include "common/sys/sys.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <string.h>

/* Another name in C, so that it matters not whether or how the headers declare it. */
WRAPPER int wrap_openat2(int dirfd, const char *path, const struct open_how *how,
                         size_t size) __asm__("openat2");
DECLARE_REAL(openat2);

/* The kernel checks `how` before the directory. */
static bool is_well_formed(const char *path, const struct open_how *how, size_t size)
{
    return SYS(openat2, -1, "x", how, size) == -EBADF &&
           (name_is_valid(path) || (memory_is_readable(path, 1) && !path[0]));
}

/* A later kernel may take a longer `how`, which we can neither judge nor pass on. It gets the
 * error of a kernel that lacks those fields. */
static bool has_later_fields(const struct open_how *how, size_t size)
{
    for (size_t i = 3 * sizeof(uint64_t); i < size; i++)
        if (((const char *)how)[i])
            return true;
    return false;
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
    if (has_later_fields(how, size) && settings()->raceguard_mode != RACEGUARD_AUDIT)
        return as_libc(-E2BIG);
    struct name name = *path ? name_of(dirfd, path, &own) : AT(dirfd, path);
    int fd = guard_openat2(name, &own, real);
    if (fd != ORIGINAL_CALL)
        return as_libc(fd);
    fd = real(dirfd, path, how, size);
    if (fd >= 0)
        note_opened(name, (int)own.flags, fd);
    return fd;
}
