/* Makes the calls that a test asks for, one at a time, so the test can act between any two.
 *
 * A request on stdin is a verb and an argument, each ending in NUL. The reply on stdout is "ok"
 * or the name of the error, and a newline. A new process says "ok" and takes over the requests,
 * and its parent replies again when it has ended.
 */
#include "../old_libc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static char **self;
static int directory = AT_FDCWD;

static int write_and_close(int fd)
{
    if (fd < 0)
        return -1;
    int written = dprintf(fd, "overwritten\n");
    return close(fd) != 0 || written < 0 ? -1 : 0;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* Backtraces are expected to name this function. */
__attribute__((noinline)) static int create_by_name(const char *name)
{
    return write_and_close(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644));
}

static int create_by_stdio(const char *name)
{
    FILE *file = fopen(name, "w");

    if (!file)
        return -1;
    fputs("overwritten\n", file);
    return fclose(file);
}

static int create_by_renaming(const char *name)
{
    char draft[] = "draftXXXXXX";

    return write_and_close(mkstemp(draft)) ? -1 : rename(draft, name);
}

static int create_by_binding(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    return bind(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address);
}

static int open_only(const char *name, int flags)
{
    int fd = open(name, flags);

    return fd < 0 ? -1 : close(fd);
}

static int reopen_stderr(const char *name)
{
    close(STDERR_FILENO);
    return open(name, O_WRONLY | O_APPEND) == STDERR_FILENO ? 0 : -1;
}

static int set_variable(const char *assignment)
{
    static char kept[PATH_MAX];

    snprintf(kept, sizeof kept, "%s", assignment);
    return putenv(kept);
}

static int outcome(int status)
{
    errno = ECHILD;
    return status == 0 ? 0 : -1;
}

static int wait_for(pid_t child)
{
    int status = 0;

    return child < 0 || waitpid(child, &status, 0) < 0 ? -1 : outcome(status);
}

static int fork_and_wait(void)
{
    pid_t child = fork();

    return child == 0 ? 0 : wait_for(child);
}

static int fork_exec_and_wait(void)
{
    pid_t child = fork();

    if (child == 0) {
        execv(self[0], self);
        _exit(1);
    }
    return wait_for(child);
}

static int spawn_and_wait(void)
{
    pid_t child = -1;

    errno = posix_spawn(&child, self[0], NULL, NULL, self, environ);
    return errno ? -1 : wait_for(child);
}

static int quit(void)
{
    exit(0);
}

#define VERBS(VERB)                                                                                \
    VERB(stat, stat(argument, &(struct stat){0}))                                                  \
    VERB(lstat, lstat(argument, &(struct stat){0}))                                                \
    VERB(access, access(argument, F_OK))                                                           \
    VERB(stat_at, fstatat(directory, argument, &(struct stat){0}, 0))                              \
    VERB(create, create_by_name(argument))                                                         \
    VERB(create_at, write_and_close(openat(directory, argument, O_WRONLY | O_CREAT, 0644)))        \
    VERB(append, write_and_close(open(argument, O_WRONLY | O_CREAT | O_APPEND, 0644)))             \
    VERB(truncate, write_and_close(open(argument, O_WRONLY | O_TRUNC)))                            \
    VERB(fopen, create_by_stdio(argument))                                                         \
    VERB(read, open_only(argument, O_RDONLY))                                                      \
    VERB(update, open_only(argument, O_RDWR))                                                      \
    VERB(mkdir, mkdir(argument, 0755))                                                             \
    VERB(mkfifo, mkfifo(argument, 0644))                                                           \
    VERB(symlink, symlink("source", argument))                                                     \
    VERB(link, link("source", argument))                                                           \
    VERB(rename, create_by_renaming(argument))                                                     \
    VERB(bind, create_by_binding(argument))                                                        \
    VERB(chdir, chdir(argument))                                                                   \
    VERB(open_directory, directory = open(argument, O_RDONLY | O_DIRECTORY))                       \
    VERB(close_from, close_range(number(argument), UINT_MAX, 0))                                   \
    VERB(reopen_stderr, reopen_stderr(argument))                                                   \
    VERB(setenv, set_variable(argument))                                                           \
    VERB(fork, fork_and_wait())                                                                    \
    VERB(exec, execv(self[0], self))                                                               \
    VERB(fork_exec, fork_exec_and_wait())                                                          \
    VERB(posix_spawn, spawn_and_wait())                                                            \
    VERB(system, outcome(system(self[0]))) /* NOLINT(cert-env33-c) */                              \
    VERB(exit, quit())

#define DEFINE(verb, call)                                                                         \
    static int verb_##verb(__attribute__((unused)) const char *argument)                           \
    {                                                                                              \
        return (call);                                                                             \
    }
VERBS(DEFINE)

#define LIST(verb, call) {#verb, verb_##verb},
static const struct {
    const char *name;
    int (*function)(const char *argument);
} verbs[] = {VERBS(LIST)};

static const char *perform(const char *verb, char *argument)
{
    /* The one verb whose reply is a name. */
    if (strcmp(verb, "mktemp") == 0)
        return mktemp(argument); /* NOLINT(clang-analyzer-security.insecureAPI.mktemp) */
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strcmp(verb, verbs[i].name) == 0)
            return verbs[i].function(argument) < 0 ? strerrorname_np(errno) : "ok";
    abort();
}

/* Unbuffered, because the next request may be for another process. */
static bool read_field(char *field, size_t size)
{
    for (size_t i = 0; i < size && read(STDIN_FILENO, field + i, 1) == 1; i++)
        if (!field[i])
            return true;
    return false;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    char verb[32];
    char argument[PATH_MAX];

    self = argv;
    dprintf(STDOUT_FILENO, "ok\n");
    while (read_field(verb, sizeof verb) && read_field(argument, sizeof argument))
        dprintf(STDOUT_FILENO, "%s\n", perform(verb, argument));
    return 0;
}
