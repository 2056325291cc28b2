#include "hardshim/util/path.h"

#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

const char *path_from(const char *base, const char *path)
{
    if (*path != '/' && !base) {
        char *here = getcwd(NULL, 0);
        if (!here)
            die("cannot tell where %s is: the working directory: %m", quoted(path));
        base = keep(here);
    }
    char *rest = format("%s/%s", *path == '/' ? "" : base, path);
    char *result = format("%s", rest), *end = result;
    for (const char *part; (part = strsep(&rest, "/"));) {
        bool goes_up = strcmp(part, "..") == 0;
        if (goes_up && end > result)
            end = memrchr(result, '/', (size_t)(end - result));
        else if (!goes_up && *part && strcmp(part, ".") != 0)
            end = stpcpy(stpcpy(end, "/"), part);
    }
    *end = '\0';
    return *result ? result : "/";
}

char *path_real(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? keep(real) : format("%s", path);
}

const char *path_moved(const char *path, const char *from, const char *to)
{
    return path_from(to, format("./%s", path + strlen(from)));
}

/* By its name in HOME, or by its real one. */
static const char *home_directory(bool is_real)
{
    const char *home = getenv("HOME");
    if (!home)
        return "/";
    return path_from("/", is_real ? path_real(home) : home);
}

bool path_holds_home(const char *path)
{
    return path_is_under(home_directory(false), path) || path_is_under(home_directory(true), path);
}

const char *path_within_home(const char *path)
{
    const char *home = home_directory(!path_is_under(path, home_directory(false)));
    return path_is_under(path, home) ? path + strlen(home) : "";
}

bool path_is_too_wide(const char *path)
{
    return !*path || !strchr(path + 1, '/') || path_holds_home(path) ||
           fnmatch("/.@(config|cache|local|local/share)", path_within_home(path), FNM_EXTMATCH) ==
               0;
}
