/* Finding the hard links and copies that no record names. A search stays on one file system, and
 * does not even stat the mount point of a network one, whose server may never answer. */
#include "hardshim/host/tree.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/target.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_DIRECTORIES "/{bin,sbin,opt,usr/{bin,sbin,games,lib,libexec,local}}"
#define PROGRAM_DEPTH 3 /* as in /opt/package/bin/program */

struct search {
    const struct target *target; /* whose links are wanted; NULL to find wrapped programs */
    char **found;
    const char *top;
    dev_t device;
    int max_depth;
};

static bool is_link_to(const struct target *target, const char *path, const struct stat *status)
{
    return status->st_dev == target->program.status.st_dev &&
           status->st_ino == target->program.status.st_ino && strcmp(path, target->path) != 0;
}

static bool needs_our_libraries(const struct tree_entry *file, const struct stat *status)
{
    if (!(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) || strstr(file->name, ".so."))
        return false;
    int fd = openat(file->directory, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct program program;
    bool inspected = program_inspect(fd, file->path, &program);
    close(fd);
    for (enum library guard = 0; inspected && guard < GUARD_COUNT; guard++)
        if (program.needed[guard] && strcmp(program.needed[guard], library_path(guard)) == 0)
            return true;
    return false;
}

static bool has_all_links(const struct search *search)
{
    size_t count = 0;
    while (search->found[count])
        count++;
    return search->target && count + 1 >= search->target->program.status.st_nlink;
}

static int depth_of(const char *path)
{
    int depth = 0;
    for (; *path; path++)
        depth += *path == '/' && path[1];
    return depth;
}

static bool visit(const struct tree_entry *entry, void *context)
{
    struct search *search = context;
    struct stat status;
    if (entry->error || has_all_links(search) ||
        fstatat(entry->directory, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (S_ISREG(status.st_mode) &&
        (search->target ? is_link_to(search->target, entry->path, &status)
                        : needs_our_libraries(entry, &status)))
        search->found = names_add(search->found, entry->path);
    if (strcmp(entry->path, search->top) == 0)
        search->device = status.st_dev;
    return status.st_dev == search->device && strncmp(entry->name, STAGE, strlen(STAGE)) != 0 &&
           depth_of(entry->path) - depth_of(search->top) < search->max_depth;
}

static void search_below(struct search *search, const char *top, int max_depth)
{
    search->top = path_real(top);
    search->max_depth = max_depth;
    tree_walk(search->top, visit, search);
}

/* Links are usually close by, so the search widens one directory at a time. */
char **search_links(const struct target *target, bool everywhere)
{
    struct search search = {.target = target, .found = no_names};
    for (const char *top = target->path; !has_all_links(&search) && strcmp(top, "/") != 0;) {
        top = directory_of(top);
        search_below(&search, top, everywhere ? INT_MAX : 1);
        if (!everywhere)
            break;
    }
    return search.found;
}

char **search_wrapped(void)
{
    /* The list starts with the recorded programs, so that they are not added again. */
    struct search search = {.found = wrap_recorded_programs()};
    size_t recorded = 0;
    while (search.found[recorded])
        recorded++;
    for (char **top = files_matching(PROGRAM_DIRECTORIES); *top; top++)
        search_below(&search, *top, PROGRAM_DEPTH);
    for (size_t i = 0; i < recorded; i++)
        search_below(&search, directory_of(search.found[i]), 1);
    return search.found + recorded;
}
