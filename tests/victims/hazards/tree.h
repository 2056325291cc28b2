/* For programs that run in the tree that tests/system/hazards/conftest.py makes. Everything here is
 * safe in a signal handler and in a vfork child.
 */
#pragma once

#include "../old_libc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WRITE (O_WRONLY | O_CREAT | O_TRUNC)
#define TRAP "spool/trap"
#define NAME_SIZE 64

static inline void emit(const char *text)
{
    if (write(STDOUT_FILENO, text, strlen(text)) < 0)
        _exit(1);
}

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            emit("failed: " #condition "\n");                                                      \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

static inline void reap(pid_t child)
{
    int status = 0;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Returns 0 or the error. */
static inline int try_open(const char *name, int flags)
{
    int fd = open(name, flags, 0644);
    return fd < 0 ? errno : close(fd);
}

static inline void emit_outcome(int error)
{
    emit(error ? strerrorname_np(error) : "ok");
    emit("\n");
}

static inline void probe(const char *name)
{
    EXPECT(access(name, F_OK) == -1 && errno == ENOENT);
}

/* A raw call, so that the guard learns as little of it as of another process's. */
static inline void plant(const char *name)
{
    EXPECT(syscall(SYS_symlinkat, "../target", AT_FDCWD, name) == 0);
}

static inline int race(const char *name)
{
    probe(name);
    plant(name);
    return try_open(name, WRITE);
}

/* The life of a file, by each route. Callers that overlap need different ids. */
static inline void work(unsigned id)
{
    static const char *const routes[] = {"plain/", "link/", "spool/link/", "spool/theirs/"};
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        char name[NAME_SIZE] = {0};
        char *end = stpcpy(name, routes[i]);
        for (unsigned rest = id; rest; rest /= 10)
            *end++ = (char)('0' + rest % 10);
        probe(name);
        errno = EDOM;
        EXPECT(try_open(name, WRITE) == 0 && try_open(name, WRITE) == 0);
        EXPECT(chmod(name, 0600) == 0 && unlink(name) == 0 && errno == EDOM);
    }
}
