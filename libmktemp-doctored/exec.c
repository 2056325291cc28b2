/* The entry points that start a program. Under `hardshim race`, each tells of the program, and puts
 * this library back into an environment that lacks it.
 *
 * They may run after vfork, in the parent's memory, where a successful exec frees nothing. So the
 * new environment lies on the stack, and each scratch buffer is given back before the exec. Only
 * system and popen, which no child of vfork may call, change `environ`.
 */
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/preload/real.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libmktemp-doctored/doctored.h"

#define PRELOAD "LD_PRELOAD="
#define WATCH WATCH_VARIABLE "="

/* The last entry counts, as it does for the loader. */
static const char *value_in(char *const env[], const char *prefix)
{
    const char *value = "";
    for (; env && *env; env++)
        if (strncmp(*env, prefix, strlen(prefix)) == 0)
            value = *env + strlen(prefix);
    return value;
}

/* Another socket that exists is that of a `hardshim race` inside ours, and is left alone. */
static bool needs_repair(char *const env[])
{
    return watch_library() && (!strstr(value_in(env, PRELOAD), watch_library()) ||
                               SYS(faccessat, AT_FDCWD, value_in(env, WATCH), F_OK) != 0);
}

static size_t count_entries(char *const env[])
{
    size_t count = 0;
    while (env && env[count])
        count++;
    return count;
}

static size_t room_to_repair(char *const env[])
{
    if (!needs_repair(env))
        return 1;
    return (count_entries(env) + 3) * sizeof *env + sizeof(PRELOAD " ") + strlen(watch_library()) +
           strlen(value_in(env, PRELOAD)) + sizeof WATCH + strlen(options()->watcher.sun_path);
}

static char **repaired(char *const env[], char **room, size_t size)
{
    if (size == 1)
        return (char **)env;
    char *strings = (char *)(room + count_entries(env) + 3), **next = room;
    struct text text = text_in(strings, size - (size_t)(strings - (char *)room));
    *next++ = strings;
    text_add(&text, WATCH);
    text_add_bytes(&text, options()->watcher.sun_path, strlen(options()->watcher.sun_path) + 1);
    *next++ = strings + text.length;
    text_add(&text, PRELOAD);
    if (!strstr(value_in(env, PRELOAD), watch_library())) {
        text_add(&text, watch_library());
        text_add(&text, " ");
    }
    text_add(&text, value_in(env, PRELOAD));
    for (; env && *env; env++)
        if (strncmp(*env, PRELOAD, strlen(PRELOAD)) != 0 &&
            strncmp(*env, WATCH, strlen(WATCH)) != 0)
            *next++ = *env;
    *next = NULL;
    return room;
}

/* Declares `watched`, which is `env` with all that the library needs. */
#define REPAIR(env)                                                                                \
    size_t room_size = room_to_repair(env);                                                        \
    char **room = alloca(room_size);                                                               \
    char **watched = repaired(env, room, room_size)

static void launch_from_path(const char *function, const char *name)
{
    const char *list = getenv("PATH");
    char *path = scratch_take();
    if (!path)
        return;
    for (list = list ? list : _PATH_DEFPATH;; list++) {
        size_t length = strcspn(list, ":");
        struct text text = text_in(path, PATH_MAX);
        text_add_bytes(&text, list, length);
        text_add(&text, length ? "/" : "./");
        text_add(&text, name);
        list += length;
        if (watch_launch(function, AT_FDCWD, path) || !*list)
            break;
    }
    scratch_return(path);
}

/* The loader, run as a command, starts its first argument that is no option or option's value.
 * For ldd(1) it only inspects that program. */
static void launch_by_loader(const char *function, char *const argv[], char *const env[])
{
    for (argv++; *argv && glob_match("--*", *argv); argv++) {
        if (glob_match("--list*", *argv) || glob_match("--verify", *argv))
            return;
        if (!glob_match("--inhibit-cache", *argv) && argv[1])
            argv++;
    }
    if (*argv && !value_in(env, "LD_TRACE_LOADED_OBJECTS=")[0])
        watch_launch(function, AT_FDCWD, *argv);
}

/* Returns false if the path leads to no program from here. */
static bool before_exec(const char *function, const char *path, bool searches, char *const argv[],
                        char *const env[])
{
    if (!name_is_valid(path))
        return true;
    const char *name = basename(path);
    bool is_loader = glob_match("ld.so", name) || glob_match("ld-*.so*", name);
    if (is_loader && watch_library() && argv && argv[0])
        launch_by_loader(function, argv, env);
    if (searches && name == path) {
        if (watch_library())
            launch_from_path(function, path);
        return true;
    }
    bool is_found = watch_launch(function, AT_FDCWD, path);
    before_use(function, USE_OPEN, AT_FDCWD, path, O_RDONLY, 0);
    return is_found;
}

/* For a program that has no name from here: `prefix`, a number and `suffix` lead to it in /proc. */
static void launch_by_number(const char *function, const char *prefix, int number,
                             const char *suffix)
{
    char name[64];
    struct text text = text_in(name, sizeof name);
    text_add(&text, prefix);
    text_add_number(&text, number, 10);
    text_add(&text, suffix);
    if (!watch_launch(function, AT_FDCWD, name))
        watch_note_missed(name);
}

DECLARE_REAL(execve);
DECLARE_REAL(execvpe);

static int exec(const char *function, const char *path, bool searches, char *const argv[],
                char *const env[])
{
    before_exec(function, path, searches, argv, env);
    REPAIR(env);
    return searches ? REAL(execvpe)(path, argv, watched) : REAL(execve)(path, argv, watched);
}

static int exec_list(const char *function, const char *path, bool searches, const char *first,
                     va_list rest)
{
    size_t count = 1;
    va_list copy;
    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char **argv = alloca(count * sizeof *argv);
    for (size_t i = 0; i < count; i++)
        argv[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(function, path, searches, argv,
                strcmp(function, "execle") == 0 ? va_arg(rest, char **) : environ);
}

#define EXEC(function, searches, env, ...)                                                         \
    WRAPPER int function(const char *path, __VA_ARGS__)                                            \
    {                                                                                              \
        return exec(#function, path, searches, argv, env);                                         \
    }

#define EXEC_LIST(function, searches)                                                              \
    WRAPPER int function(const char *path, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(#function, path, searches, first, rest);                            \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

/* A file action may change the directory, so that only the child can find a relative path. */
#define SPAWN(function, searches)                                                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,  \
                         const posix_spawnattr_t *attributes, char *const argv[],                  \
                         char *const env[])                                                        \
    {                                                                                              \
        bool is_found = before_exec(#function, path, searches, argv, env);                         \
        REPAIR(env);                                                                               \
        pid_t child;                                                                               \
        pid = pid ? pid : &child;                                                                  \
        int error = REAL(function)(pid, path, actions, attributes, argv, watched);                 \
        if (!error && !is_found)                                                                   \
            launch_by_number(#function, "/proc/", *pid, "/exe");                                   \
        return error;                                                                              \
    }

/* These take no environment, so the process's own is swapped while they run, if it must be. */
#define SHELL(type, function, parameters, arguments)                                               \
    DECLARE_REAL(function);                                                                        \
    WRAPPER type function parameters                                                               \
    {                                                                                              \
        char **own = environ;                                                                      \
        watch_launch(#function, AT_FDCWD, _PATH_BSHELL);                                           \
        REPAIR(own);                                                                               \
        if (watched == own)                                                                        \
            return REAL(function) arguments;                                                       \
        environ = watched;                                                                         \
        type result = REAL(function) arguments;                                                    \
        environ = own;                                                                             \
        return result;                                                                             \
    }

EXEC(execv, false, environ, char *const argv[])
EXEC(execvp, true, environ, char *const argv[])
EXEC(execve, false, env, char *const argv[], char *const env[])
EXEC(execvpe, true, env, char *const argv[], char *const env[])
EXEC_LIST(execl, false)
EXEC_LIST(execle, false)
EXEC_LIST(execlp, true)
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
SHELL(int, system, (const char *command), (command))
SHELL(FILE *, popen, (const char *command, const char *mode), (command, mode))

DECLARE_REAL(fexecve);
WRAPPER int fexecve(int fd, char *const argv[], char *const env[])
{
    launch_by_number("fexecve", "/proc/self/fd/", fd, "");
    REPAIR(env);
    return REAL(fexecve)(fd, argv, watched);
}

/* Another name in C, because headers before glibc 2.34 do not declare it. */
WRAPPER int wrap_execveat(int dirfd, const char *path, char *const argv[], char *const env[],
                          int flags) __asm__("execveat");
DECLARE_REAL(execveat);

int wrap_execveat(int dirfd, const char *path, char *const argv[], char *const env[], int flags)
{
    __typeof__(&wrap_execveat) real = real_function(&real_execveat);
    if (name_is_valid(path))
        watch_launch("execveat", dirfd, path);
    else
        launch_by_number("execveat", "/proc/self/fd/", dirfd, "");
    REPAIR(env);
    return real(dirfd, path, argv, watched, flags);
}

DECLARE_REAL(fork);
WRAPPER pid_t fork(void)
{
    watch_use("fork", USE_FORK, AT_FDCWD, "", 0, 0);
    return REAL(fork)();
}
