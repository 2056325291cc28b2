#include "hardshim/jail/policy/policy.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MAX_LINKS 40

void strings_add(struct strings *list, const char *text)
{
    list->at = grown(list->at, list->count, sizeof *list->at);
    list->at[list->count++] = format("%s", text);
}

void strings_add_all(struct strings *list, const char *const texts[])
{
    while (*texts)
        strings_add(list, *texts++);
}

bool strings_have(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->at[i], text) == 0)
            return true;
    return false;
}

/* Adds each link to `list`, if that is not NULL; `with_rest` adds what follows it in the path too.
 * The jail has its own /proc, so links there do not count. */
static const char *resolve(const char *path, struct strings *list, bool with_rest)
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
            strings_add(list, path_from(next, after));
        resolved = *text == '/' ? "/" : resolved;
        rest = format("%s/%s", text, rest ? rest : "");
    }
    return resolved;
}

/* Adds the real path, and each name that it has through a link: an editor may put a file in the
 * place of that link. */
void paths_add_with_aliases(struct strings *list, const char *path)
{
    strings_add(list, resolve(path, list, true));
}

/* Adds the real path, and each link on the way to it. */
void paths_add_with_links(struct strings *list, const char *path)
{
    strings_add(list, resolve(path, list, false));
}

void paths_add_links_only(struct strings *list, const char *path)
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

/* No shell expands the "~" of a policy file, or of --ro=~/src. */
const char *expand_home(const char *path, const char *home)
{
    return home && matches_glob("~?(/*)", path) ? format("%s%s", home, path + 1) : path;
}

const char *parent_path(const char *path)
{
    return path_from(path, "..");
}

mode_t mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode : 0;
}

bool path_exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

bool matches_glob(const char *extended_glob, const char *text)
{
    return fnmatch(extended_glob, text, FNM_EXTMATCH) == 0;
}

FTS *walk_tree(const char *top, int options)
{
    return allocated(
        fts_open((char *[]){(char *)top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | options, NULL));
}
