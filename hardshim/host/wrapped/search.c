#include "hardshim/host/wrapped/search.h"

#include "hardshim/host/wrapped/patch.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* As in /opt/package/bin/program. */
#define PROGRAM_DEPTH 3

struct search {
    bool (*matches)(const struct search *search, const FTSENT *file);
    const struct target *target;
    const char *libraries[GUARD_COUNT];
    size_t wanted, count;
    char **found;
};

static void add(struct search *search, const char *path)
{
    for (size_t i = 0; i < search->count; i++)
        if (strcmp(search->found[i], path) == 0)
            return;
    search->found =
        allocated(reallocarray(search->found, search->count + 2, sizeof *search->found));
    search->found[search->count++] = format("%s", path);
    search->found[search->count] = NULL;
}

static void walk(struct search *search, const char *top, int depth)
{
    /* fts_close() leaks unless fts_read() has been called. */
    if (search->count >= search->wanted)
        return;
    char *tops[] = {realpath(top, NULL), NULL};
    if (!tops[0])
        return;
    keep(tops[0]);
    FTS *tree = allocated(fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL));
    for (FTSENT *entry; search->count < search->wanted && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D &&
            (entry->fts_level >= depth || strncmp(entry->fts_name, STAGE, strlen(STAGE)) == 0))
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F && search->matches(search, entry))
            add(search, entry->fts_path);
    }
    fts_close(tree);
}

static char **results(const struct search *search)
{
    return keep(search->found ? search->found : calloc(1, sizeof *search->found));
}

static char *parent_of(const char *path)
{
    return dirname(format("%s", path));
}

static bool is_link(const struct search *search, const FTSENT *file)
{
    const struct stat *status = &search->target->program.status;
    return file->fts_statp->st_dev == status->st_dev && file->fts_statp->st_ino == status->st_ino &&
           strcmp(file->fts_path, search->target->path) != 0;
}

/* Links are usually close by, so the search widens one directory at a time. */
char **search_links(const struct target *target, bool everywhere)
{
    struct search search = {
        .matches = is_link, .target = target, .wanted = target->program.status.st_nlink - 1};
    const char *top = target->path;
    do {
        top = parent_of(top);
        walk(&search, top, everywhere ? INT_MAX : 1);
    } while (everywhere && search.count < search.wanted && strcmp(top, "/") != 0);
    return results(&search);
}

static bool needs_our_libraries(const struct search *search, const FTSENT *file)
{
    if (!(file->fts_statp->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) ||
        strstr(file->fts_name, ".so."))
        return false;
    int fd = open(file->fts_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct program program;
    bool inspected = program_inspect(fd, file->fts_path, &program);
    close(fd);
    for (enum library guard = 0; inspected && guard < GUARD_COUNT; guard++)
        if (program.needed[guard] && strcmp(program.needed[guard], search->libraries[guard]) == 0)
            return true;
    return false;
}

char **search_wrapped(char *const *recorded)
{
    static const char *const places[] = {"/bin",         "/sbin",      "/usr/bin",
                                         "/usr/sbin",    "/usr/games", "/usr/lib",
                                         "/usr/libexec", "/usr/local", "/opt"};
    struct search search = {.matches = needs_our_libraries, .wanted = SIZE_MAX};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        search.libraries[guard] = library_path(guard);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        walk(&search, places[i], PROGRAM_DEPTH);
    for (; *recorded; recorded++)
        walk(&search, parent_of(*recorded), 1);
    return results(&search);
}
