#include "common/sys/libc.h"

#include "common/sys/loader.h"
#include "common/sys/sys.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <unistd.h>

/* What wrappers use often. Each is NULL where glibc lacks it. */
static SEALED struct {
    const struct link_map *libc; /* set last */
    const char *single_threaded;
    int (*thread_clock)(pthread_t thread, clockid_t *clock);
    void (*push)(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
    void (*pop)(struct _pthread_cleanup_buffer *buffer, int run);
} newer;

/* Offsets in the thread descriptor of the versions that export no other way to these fields. The
 * i386 port needs a later one. */
#ifdef __x86_64__
#define OLD_THREAD_ID 0x2d0
#define OLD_THREADS_FLAG 0x18
#else
#define OLD_THREAD_ID 0xd0
#define OLD_THREADS_FLAG (-1)
#endif

static int in_old_descriptor(int offset)
{
    return *(volatile int *)(pthread_self() + offset);
}

const struct link_map *libc_link_map(void)
{
    return newer.libc ? newer.libc : object_named(LIBC_NAME);
}

static void *in_libc(const char *name)
{
    return object_symbol(libc_link_map(), name);
}

#define NEWER(field, name) (newer.libc ? newer.field : (__typeof__(newer.field))in_libc(name))

void libc_start(void)
{
    const struct link_map *libc = object_named(LIBC_NAME);
    newer.single_threaded = object_symbol(libc, "__libc_single_threaded");
    newer.thread_clock = object_symbol(libc, "pthread_getcpuclockid");
    const struct link_map *threads = newer.thread_clock ? libc : object_named(LIBPTHREAD_NAME);
    newer.pop = object_symbol(threads, "_pthread_cleanup_pop");
    newer.push = object_symbol(threads, "_pthread_cleanup_push");
    __atomic_store_n(&newer.libc, libc, __ATOMIC_RELEASE);
}

bool libc_is_at_least(int minor)
{
    int running = 0;
    const char *digit = gnu_get_libc_version() + strlen("2.");
    for (; *digit >= '0' && *digit <= '9'; digit++)
        running = running * 10 + *digit - '0';
    return running >= minor;
}

bool libc_is_single_threaded(void)
{
    const char *flag = NEWER(single_threaded, "__libc_single_threaded");
    if (flag)
        return *flag;
    return OLD_THREADS_FLAG >= 0 && !in_old_descriptor(OLD_THREADS_FLAG);
}

/* glibc derives the clock from the thread id that it caches. */
int libc_thread_identity(void)
{
    __auto_type thread_clock = NEWER(thread_clock, "pthread_getcpuclockid");
    clockid_t clock = 0;
    if (!thread_clock)
        return in_old_descriptor(OLD_THREAD_ID);
    thread_clock(pthread_self(), &clock);
    return clock;
}

const struct link_map *libc_object_at(const void *address)
{
    int (*find_object)(const void *address, void *result) = in_libc("_dl_find_object");
    struct { /* struct dl_find_object, with room for each processor's own fields */
        uint64_t flags;
        void *start, *end;
        const struct link_map *object;
        uint64_t rest[12];
    } found;
    if (!find_object)
        return object_at(address);
    return find_object(address, &found) == 0 ? found.object : NULL;
}

/* Before 2.34, libc has a dlopen of its own for NSS modules, which does not say why it failed. */
const char *libc_open_library(const char *name, const struct link_map **library)
{
    __typeof__(&dlerror) last_error = in_libc("dlerror");
    __typeof__(&dlopen) open_library = in_libc(last_error ? "dlopen" : "__libc_dlopen_mode");
    *library = open_library ? open_library(name, RTLD_NOW | RTLD_LOCAL) : NULL;
    return !*library && last_error ? last_error() : NULL;
}

/* strerrorname_np came only with 2.32. */
const char *libc_error_name(int error)
{
#define NAMED(code)                                                                                \
    {                                                                                              \
        code, #code                                                                                \
    }
    static const struct {
        int code;
        char name[16];
    } errors[] = {NAMED(EACCES), NAMED(EAGAIN),    NAMED(ECONNREFUSED), NAMED(ECONNRESET),
                  NAMED(ELOOP),  NAMED(EMFILE),    NAMED(ENFILE),       NAMED(ENOENT),
                  NAMED(ENOMEM), NAMED(ENOSYS),    NAMED(ENOTDIR),      NAMED(EPERM),
                  NAMED(EPIPE),  NAMED(EPROTOTYPE)};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == error)
            return errors[i].name;
    return "unknown";
}

/* A buffer that glibc does not hold is marked by leading to itself. */
void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument)
{
    __auto_type push = NEWER(push, "_pthread_cleanup_push");
    *buffer = (struct _pthread_cleanup_buffer){routine, argument, .__prev = buffer};
    if (push)
        push(buffer, routine, argument);
}

void cleanup_pop(struct _pthread_cleanup_buffer *buffer, bool run)
{
    if (buffer->__prev != buffer)
        NEWER(pop, "_pthread_cleanup_pop")(buffer, run);
    else if (run)
        buffer->__routine(buffer->__arg);
}

/* The program asked for these calls, so its seccomp filter answers for itself. */
static int call(long number, long a, const void *b, long c, long d)
{
    long result = sys_call(number, a, (long)b, c, d, 0, 0);
    if (result >= 0)
        return (int)result;
    errno = (int)-result;
    return -1;
}

static int own_openat2(int dirfd, const char *path, const void *how, size_t size)
{
    return call(SYS_openat2, dirfd, path, (long)how, (long)size);
}

/* The next five serve before 2.33, where only the 64-bit ports run. Their struct stat is the
 * kernel's. */
static int own_fstatat(int dirfd, const char *path, void *status, int flags)
{
    return call(SYS_newfstatat, dirfd, path, (long)status, flags);
}

static int own_stat(const char *path, void *status)
{
    return own_fstatat(AT_FDCWD, path, status, 0);
}

static int own_lstat(const char *path, void *status)
{
    return own_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static int own_mknodat(int dirfd, const char *path, mode_t mode, dev_t device)
{
    if (device <= UINT32_MAX)
        return call(SYS_mknodat, dirfd, path, (long)mode, (long)device);
    errno = EINVAL;
    return -1;
}

static int own_mknod(const char *path, mode_t mode, dev_t device)
{
    return own_mknodat(AT_FDCWD, path, mode, device);
}

static int return_enosys(void)
{
    return ENOSYS;
}

static int fail_with_enosys(void)
{
    errno = ENOSYS;
    return -1;
}

static bool is_either(const char *name, const char *plain)
{
    size_t length = strlen(plain);
    return strncmp(name, plain, length) == 0 && (!name[length] || !strcmp(name + length, "64"));
}

void *libc_stand_in(const char *name)
{
    if (strcmp(name, "openat2") == 0)
        return own_openat2;
    if (is_either(name, "stat"))
        return own_stat;
    if (is_either(name, "lstat"))
        return own_lstat;
    if (is_either(name, "fstatat"))
        return own_fstatat;
    if (strcmp(name, "mknod") == 0)
        return own_mknod;
    if (strcmp(name, "mknodat") == 0)
        return own_mknodat;
    if (strstr(name, "chdir_np"))
        return return_enosys;
    /* What a program that had found no _Fork would have called. */
    if (strcmp(name, "_Fork") == 0)
        return in_libc("fork");
    return fail_with_enosys; /* forkpty, where libutil is not loaded */
}
