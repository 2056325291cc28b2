#include "hardshim/util/children.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

int exit_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Orphans come to us, so killing our children until none is left reaches every descendant. */
void kill_descendants(void)
{
    for (bool found = true; found;) {
        char word[16];
        FILE *children = fopen("/proc/thread-self/children", "re");
        if (!children)
            return;
        pid_t child = 0;
        if (fscanf(children, "%15s", word) == 1)
            child = (pid_t)strtol(word, NULL, 10);
        fclose(children);
        found = child > 0 && kill(child, SIGKILL) == 0 && waitpid(child, NULL, __WALL) == child;
    }
}
