/* The walk starts at the root, so no component can change hands after it has passed. */
#include "hardshim/util/safe_path.h"

#include "hardshim/util/cli.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

/* Returns the component's mode. An ACL that lets anyone write shows in the group bits. */
static mode_t check_component(const char *path, const char *component, uid_t owner)
{
    struct stat status;
    if (lstat(component, &status) != 0)
        die("cannot examine %s: %m; check the name", quoted(component));
    mode_t mode = status.st_mode;
    if (status.st_uid != 0 && !(S_ISREG(mode) && status.st_uid == owner))
        die("an untrusted user could replace %s: %s belongs to uid %u; give it to root, or install "
            "the file where only root can write",
            quoted(path), quoted(component), status.st_uid);
    if ((mode & (S_IWGRP | S_IWOTH)) && !S_ISLNK(mode) && !(S_ISDIR(mode) && (mode & S_ISVTX)))
        die("an untrusted user could replace %s: %s is writable by %s; use 'chmod go-w' on it, or "
            "install the file where only root can write",
            quoted(path), quoted(component), mode & S_IWOTH ? "everyone" : "its group");
    return mode;
}

static const char *link_target(const char *link)
{
    char *target = keep(calloc(PATH_MAX + 1, 1));
    if (readlink(link, target, PATH_MAX) < 0)
        die("cannot read the link %s: %m", quoted(link));
    return target;
}

void require_safe_path_of(const char *path, uid_t owner)
{
    const char *start = *path == '/' ? "" : keep(get_current_dir_name());
    char *rest = format("%s/%s", start, path);
    const char *reached = "";
    int links = 0;
    check_component(path, "/", owner);
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        const char *next = format("%s/%s", reached, name);
        if (!S_ISLNK(check_component(path, next, owner))) {
            reached = next;
            continue;
        }
        if (++links > MAX_LINKS)
            die("%s leads through too many links; check the name", quoted(path));
        const char *target = link_target(next);
        if (*target == '/')
            reached = "";
        rest = format("%s/%s", target, rest ? rest : "");
    }
}

void require_safe_path(const char *path)
{
    require_safe_path_of(path, 0);
}
