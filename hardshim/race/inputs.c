#include "hardshim/race/calls.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char **arguments;
static struct timespec run_start;

/* Marks the path and each directory above it, as far as they exist. */
static void add_path(const char *word, bool is_argument)
{
    char path[PATH_MAX], *slash;
    if (!memccpy(path, word, '\0', sizeof path))
        return;
    struct name *name;
    while (!(name = real_name(path)) && (slash = strrchr(path, '/')))
        *slash = '\0';
    for (; name; name = name->parent) {
        name->in_arguments |= is_argument;
        name->in_variables |= !is_argument;
    }
}

static void add_paths_in(const char *text, bool is_argument)
{
    add_path(text, is_argument);
    for (char *rest = format("%s", text), *word; (word = strsep(&rest, "=:"));)
        if (strchr(word, '/'))
            add_path(word, is_argument);
}

/* The word may be an option with a value, as in --output=DIR. */
static void add_handed_folder(const char *word)
{
    struct name *name = real_name(word);
    if (!name && strchr(word, '='))
        name = real_name(strchr(word, '=') + 1);
    if (name)
        name->is_handed = true;
}

void inputs_start(char **command)
{
    arguments = command;
    add_path(".", true);
    const char *temp = getenv("TMPDIR");
    if (temp) {
        add_path(temp, true);
        add_handed_folder(temp);
    }
    for (char **word = command; *word; word++) {
        add_paths_in(*word, true);
        /* "." is only the working directory, and so is what follows -C for make, git and tar. */
        if (word != command && strcmp(word[-1], "-C") != 0 && (*word)[strspn(*word, "./")])
            add_handed_folder(*word);
    }
    for (char **variable = environ; *variable; variable++)
        add_paths_in(*variable, false);
}

void inputs_add_scratch(const char *folder)
{
    struct name *name = real_name(folder);
    if (!name)
        die("--scratch: cannot find %s: %m", quoted(folder));
    name->is_scratch = true;
    add_path(name->text, true);
}

bool is_stand_in_for_tmp(const struct name *folder)
{
    for (const struct name *name = folder; name; name = name->parent)
        if (name->is_scratch)
            return true;
    return folder && folder->is_handed;
}

bool named_by_user(const struct name *name)
{
    return name->in_arguments || name->in_variables;
}

bool is_in_an_argument(const char *text)
{
    for (char **argument = arguments; *argument; argument++)
        if (strstr(*argument, text))
            return true;
    return false;
}

bool mentioned_by_user(const struct name *name)
{
    return named_by_user(name) || is_in_an_argument(name->text);
}

bool is_in_this_run(int64_t seconds, int64_t nanoseconds)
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
    } while (!is_in_this_run(coarse.tv_sec, coarse.tv_nsec));
}

/* Where a file system keeps no time of birth, an old entry that has changed counts as new. */
bool made_in_this_run(const struct name *name)
{
    struct statx status;
    if (statx(AT_FDCWD, name->text, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0)
        return false;
    if (status.stx_mask & STATX_BTIME)
        return is_in_this_run(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    return !named_by_user(name) &&
           is_in_this_run(status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec);
}
