#include "hardshim/race/given.h"

#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct table by_arguments, by_variables;
static char **arguments;
static struct timespec run_start;

/* A name that does not exist yet gives the directories above it. */
static void give(struct table *table, const char *word)
{
    char start[PATH_MAX], name[PATH_MAX], *slash;
    if (!memccpy(start, word, '\0', sizeof start))
        return;
    while (!realpath(start, name)) {
        if (!(slash = strrchr(start, '/')))
            return;
        *slash = '\0';
    }
    for (; (slash = strrchr(name, '/')); *slash = '\0')
        table_set(table, name, "given");
}

static void give_words(struct table *table, const char *text)
{
    give(table, text);
    for (char *rest = format("%s", text), *word; (word = strsep(&rest, "=:"));)
        if (strchr(word, '/'))
            give(table, word);
}

void given_start(char **command)
{
    arguments = command;
    give(&by_arguments, ".");
    const char *temp = getenv("TMPDIR");
    if (temp)
        give(&by_arguments, temp);
    for (; *command; command++)
        give_words(&by_arguments, *command);
    for (char **variable = environ; *variable; variable++)
        give_words(&by_variables, *variable);
}

bool is_given(const char *name)
{
    return table_get(&by_arguments, name) || table_get(&by_variables, name);
}

bool is_mentioned(const char *name, bool in_any_variable)
{
    for (char **argument = arguments; *argument; argument++)
        if (strstr(*argument, name))
            return true;
    return in_any_variable ? is_given(name) : table_get(&by_arguments, name) != NULL;
}

static bool is_after_start(int64_t seconds, int64_t nanoseconds)
{
    if (seconds != run_start.tv_sec)
        return seconds > run_start.tv_sec;
    return nanoseconds > run_start.tv_nsec;
}

/* Files are stamped from the coarse clock, so that must pass the start before the command runs. */
void given_begin_run(void)
{
    struct timespec coarse;
    clock_gettime(CLOCK_REALTIME, &run_start);
    do {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    } while (!is_after_start(coarse.tv_sec, coarse.tv_nsec));
}

/* Where a file system keeps no time of birth, an old entry that has changed counts as new. */
bool is_new(const char *name)
{
    struct statx status;
    if (statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0)
        return false;
    if (status.stx_mask & STATX_BTIME)
        return is_after_start(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    return !is_given(name) && is_after_start(status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec);
}
