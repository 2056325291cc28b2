#include "hardshim/path.h"

#include "hardshim/cli.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

bool path_is_under(const char *path, const char *directory)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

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

static const char *home_directory(void)
{
    const char *home = getenv("HOME");
    return path_from("/", home ? home : "/");
}

bool path_holds_home(const char *path)
{
    return strcmp(path, "/") == 0 || path_is_under(home_directory(), path);
}

bool path_is_too_wide(const char *path)
{
    const char *home = home_directory();
    if (!*path || !strchr(path + 1, '/') || path_holds_home(path))
        return true;
    return path_is_under(path, home) &&
           fnmatch("/.@(config|cache|local|local/share)", path + strlen(home), FNM_EXTMATCH) == 0;
}
