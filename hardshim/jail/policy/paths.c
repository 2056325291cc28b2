#include "hardshim/jail/policy/paths.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <argz.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

const char *paths_next(const struct paths *list, const char *previous)
{
    return argz_next(list->names, list->size, previous);
}

bool paths_have(const struct paths *list, const char *path)
{
    const char *at = NULL;
    while ((at = paths_next(list, at)) && strcmp(at, path) != 0)
        continue;
    return at != NULL;
}

void paths_add(struct paths *list, const char *path)
{
    if (argz_add(&list->names, &list->size, path) != 0)
        die("out of memory");
}

/* Adds each link to `list`, if that is not NULL; `with_rest` adds what follows it in the path too.
 * The jail has its own /proc, so links there do not count. */
static const char *resolve(const char *path, struct paths *list, bool with_rest)
{
    const char *resolved = *path == '/' ? "/" : path_from(NULL, ".");
    char *rest = format("%s", path);
    for (int links = 0; rest;) {
        char text[PATH_MAX] = "";
        const char *next = path_from(resolved, strsep(&rest, "/"));
        if (links == MAX_LINKS || readlink(next, text, sizeof text - 1) < 0) {
            resolved = next;
            continue;
        }
        links++;
        const char *after = format("./%s/", with_rest && rest ? rest : "");
        if (list && !path_is_under(next, "/proc") && !strstr(after, "/../"))
            paths_add(list, path_from(next, after));
        resolved = *text == '/' ? "/" : resolved;
        rest = format("%s/%s", text, rest ? rest : "");
    }
    return resolved;
}

void paths_add_with_aliases(struct paths *list, const char *path)
{
    paths_add(list, resolve(path, list, true));
}

void paths_add_with_links(struct paths *list, const char *path)
{
    paths_add(list, resolve(path, list, false));
}

void paths_add_links_only(struct paths *list, const char *path)
{
    resolve(path, list, false);
}

const char *resolve_path(const char *path)
{
    return resolve(path, NULL, false);
}

const char *create_path(const char *path, bool is_directory)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(format("%.*s", (int)(slash - path), path), ACCESSPERMS);
    is_directory ? mkdir(path, ACCESSPERMS) : mknod(path, S_IFREG | DEFFILEMODE, 0);
    return path;
}
