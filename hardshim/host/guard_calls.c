#include "hardshim/host/guard_calls.h"

#include "common/config/settings.h"

#include <string.h>
#include <sys/utsname.h>

const struct substitute substitutes[] = {
    {"openat2", "open,creat,openat", "437", "5.16"},
    {"fchmodat2", "chmod,fchmodat", "452", "7.0"},
    {.name = "openat", .replaces = "open,creat"},
    {.name = "fchmodat", .replaces = "chmod"},
    {.name = "fchownat", .replaces = "chown,lchown,chown32,lchown32"},
    {.name = "utimensat", .replaces = "utime,utimes,futimesat"},
    {.name = "setxattr", .replaces = "lsetxattr"},
    {.name = "removexattr", .replaces = "lremovexattr"},
    {.name = "mkdirat", .replaces = "mkdir"},
    {.name = "mknodat", .replaces = "mknod"},
    {.name = "symlinkat", .replaces = "symlink"},
    {.name = "linkat", .replaces = "link"},
    {.name = "renameat", .replaces = "rename"},
    {.name = "unlinkat", .replaces = "unlink,rmdir"},
    {.name = "fchdir", .replaces = "chdir"},
    {0},
};

static void apply(const struct config_value *value, void *settings)
{
    settings_apply_mode(settings, value);
}

bool guard_uses_calls_of(const char *release)
{
    struct settings settings = {0};
    struct utsname system = {0};
    config_files_read("", apply, &settings);
    uname(&system);
    return settings.raceguard_syscalls != SYSCALLS_CLASSIC &&
           strverscmp(system.release, release) >= 0;
}
