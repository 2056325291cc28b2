#include "hardshim/race/inputs.h"

#include "hardshim/race/name.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct table by_arguments, by_variables, handed_folders, scratch_folders;
static char **arguments;
static struct timespec run_start;

/* Adds the path and each directory above it, as far as they exist. */
static void add_path(struct table *table, const char *word)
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
        table_set(table, name, "");
}

static void add_paths_in(struct table *table, const char *text)
{
    add_path(table, text);
    for (char *rest = format("%s", text), *word; (word = strsep(&rest, "=:"));)
        if (strchr(word, '/'))
            add_path(table, word);
}

/* The word may be an option with a value, as in --output=DIR. */
static void add_handed_folder(const char *word)
{
    char name[PATH_MAX];
    if (realpath(word, name) || (strchr(word, '=') && realpath(strchr(word, '=') + 1, name)))
        table_set(&handed_folders, name, "");
}

void inputs_start(char **command)
{
    arguments = command;
    add_path(&by_arguments, ".");
    const char *temp = getenv("TMPDIR");
    if (temp) {
        add_path(&by_arguments, temp);
        add_handed_folder(temp);
    }
    for (char **word = command; *word; word++) {
        add_paths_in(&by_arguments, *word);
        /* "." is only the working directory, and so is what follows -C for make, git and tar. */
        if (word != command && strcmp(word[-1], "-C") != 0 && (*word)[strspn(*word, "./")])
            add_handed_folder(*word);
    }
    for (char **variable = environ; *variable; variable++)
        add_paths_in(&by_variables, *variable);
}

void inputs_add_scratch(const char *folder)
{
    char name[PATH_MAX];
    if (!realpath(folder, name))
        die("--scratch: cannot find %s: %m", quoted(folder));
    table_set(&scratch_folders, name, "");
    add_path(&by_arguments, name);
}

bool is_stand_in_for_tmp(const char *folder)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", folder);
    while (!table_get(&scratch_folders, name))
        if (!cut_last_component(name))
            return table_get(&handed_folders, folder);
    return true;
}

bool named_by_user(const char *name)
{
    return table_get(&by_arguments, name) || table_get(&by_variables, name);
}

bool mentioned_by_user(const char *name, bool in_any_variable)
{
    for (char **argument = arguments; *argument; argument++)
        if (strstr(*argument, name))
            return true;
    return in_any_variable ? named_by_user(name) : table_get(&by_arguments, name) != NULL;
}

static bool is_after_start(int64_t seconds, int64_t nanoseconds)
{
    if (seconds != run_start.tv_sec)
        return seconds > run_start.tv_sec;
    return nanoseconds > run_start.tv_nsec;
}

/* Files are stamped from the coarse clock, so that must pass the start before the command runs. */
void inputs_begin_run(void)
{
    struct timespec coarse;
    clock_gettime(CLOCK_REALTIME, &run_start);
    do {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    } while (!is_after_start(coarse.tv_sec, coarse.tv_nsec));
}

/* Where a file system keeps no time of birth, an old entry that has changed counts as new. */
bool made_in_this_run(const char *name)
{
    struct statx status;
    if (statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0)
        return false;
    if (status.stx_mask & STATX_BTIME)
        return is_after_start(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    return !named_by_user(name) &&
           is_after_start(status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec);
}
