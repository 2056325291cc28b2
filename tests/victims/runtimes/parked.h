/* What the compiled programs share. Each is built with -fstack-protector-all, so every frame that
 * it leaves on a coroutine's stack has a canary.
 *
 * A program forks beside its parked coroutine or, given the argument "inside", from within it.
 * Either way the child returns through frames on both stacks.
 */
#ifndef PARKED_H
#define PARKED_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *fork_place;

static inline void require(int condition)
{
    if (!condition)
        exit(2);
}

static inline void read_arguments(int argc, char **argv)
{
    require(argc == 2);
    fork_place = argv[1];
}

/* After a fork only the child returns, once it has printed its pid and been sent a line. */
static inline void fork_if(const char *place)
{
    if (strcmp(place, fork_place) != 0)
        return;
    pid_t child = fork();
    require(child != -1);
    if (child) {
        int status;
        require(waitpid(child, &status, 0) == child);
        _exit(status != 0);
    }
    require(dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0);
    require(getchar() == '\n');
}

/* Runs on the coroutine's stack. `suspend` switches to the main stack. */
static inline void park(void (*suspend)(void))
{
    suspend();
    fork_if("inside");
    puts("returned");
}

#endif
