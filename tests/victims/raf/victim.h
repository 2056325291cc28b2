/* Shared by libraf's test programs, in which every function has a canary. */
#pragma once

#include "processor.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

__attribute__((noreturn)) static inline void give_up(const char *condition)
{
    perror(condition);
    _exit(2);
}

/* The complement of the canary: a plain copy would be repaired along with the frames. */
static inline uintptr_t canary_mark(void)
{
    uintptr_t mark;
    LOAD_CANARY(mark);
    COMPLEMENT(mark);
    return mark;
}

/* Another canary, which looks as random as the one in force. */
static inline uintptr_t other_canary(void)
{
    return canary_mark() & ~(uintptr_t)0xff;
}

#ifdef __i386__
/* One process in 32,768 starts with a canary that looks like a small number, which libraf keeps. */
UNGUARDED __attribute__((constructor)) static void avoid_small_canary(void)
{
    uintptr_t upper_half = canary_mark() >> 16;
    if (upper_half == 0 || upper_half == 0xffff)
        set_canary(~canary_mark() ^ 0x80000000U);
}
#endif

/* A fork that no library can see. */
static inline pid_t hidden_fork(void)
{
    return (pid_t)hidden_call(SYS_clone, SIGCHLD, 0, NULL);
}

static inline pid_t fork_by_syscall(void)
{
#ifdef SYS_fork
    return (pid_t)syscall(SYS_fork);
#else
    return (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
#endif
}

/* The child's exit status as a shell would give it. */
static inline int status_of(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, __WALL) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline void say(int fd, const char *line)
{
    REQUIRE(write(fd, line, strlen(line)) == (ssize_t)strlen(line));
}

static inline const char *verdict(uintptr_t parent_mark)
{
    return canary_mark() == parent_mark ? "kept\n" : "renewed\n";
}

static inline int compare_marks(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static inline size_t count_distinct(uintptr_t *marks, size_t count)
{
    qsort(marks, count, sizeof *marks, compare_marks);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || marks[i] != marks[i - 1];
    return distinct;
}

/* Finds an entry in a table that ends with a NULL name. */
#define CHOOSE(table, wanted)                                                                      \
    ({                                                                                             \
        __typeof__(&(table)[0]) entry = (table);                                                   \
        while (entry->name && strcmp(entry->name, wanted) != 0)                                    \
            entry++;                                                                               \
        REQUIRE(entry->name);                                                                      \
        entry;                                                                                     \
    })
