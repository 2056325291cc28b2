/* Finding the links and copies that no record names. */
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/target.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_DIRECTORIES "/{bin,sbin,opt,usr/{bin,sbin,games,lib,libexec,local}}"
#define PROGRAM_DEPTH 3 /* as in /opt/package/bin/program */

static bool is_link_to(const struct target *target, const FTSENT *file)
{
    const struct stat *status = &target->program.status;
    return file->fts_statp->st_dev == status->st_dev && file->fts_statp->st_ino == status->st_ino &&
           strcmp(file->fts_path, target->path) != 0;
}

static bool needs_our_libraries(const FTSENT *file)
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
        if (program.needed[guard] && strcmp(program.needed[guard], library_path(guard)) == 0)
            return true;
    return false;
}

static bool has_all_links(const struct target *target, char **found)
{
    size_t names = 1;
    while (*found++)
        names++;
    return names >= target->program.status.st_nlink;
}

/* Adds the links to `target`, or if that is NULL the wrapped programs, down to `depth`. */
static char **search(char **found, const char *top, int depth, const struct target *target)
{
    char *tops[] = {realpath(top, NULL), NULL};
    if (!tops[0])
        return found;
    FTS *tree = allocated(fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL));
    for (FTSENT *file; (file = fts_read(tree)) && !(target && has_all_links(target, found));) {
        if (file->fts_info == FTS_D &&
            (file->fts_level >= depth || strncmp(file->fts_name, STAGE, strlen(STAGE)) == 0))
            fts_set(tree, file, FTS_SKIP);
        if (file->fts_info == FTS_F &&
            (target ? is_link_to(target, file) : needs_our_libraries(file)))
            found = names_add(found, file->fts_path);
    }
    fts_close(tree);
    free(tops[0]);
    return found;
}

/* Links are usually close by, so the search widens one directory at a time. */
char **search_links(const struct target *target, bool everywhere)
{
    char **found = no_names;
    const char *top = target->path;
    do {
        top = directory_of(top);
        found = search(found, top, everywhere ? INT_MAX : 1, target);
    } while (everywhere && !has_all_links(target, found) && strcmp(top, "/") != 0);
    return found;
}

char **search_wrapped(void)
{
    char **found = no_names;
    char **recorded = wrap_recorded_programs();
    /* These head the list, so that they are not added again, and are left out at the end. */
    size_t skipped = 0;
    while (recorded[skipped])
        found = names_add(found, recorded[skipped++]);
    for (char **top = files_matching(PROGRAM_DIRECTORIES); *top; top++)
        found = search(found, *top, PROGRAM_DEPTH, NULL);
    for (; *recorded; recorded++)
        found = search(found, directory_of(*recorded), 1, NULL);
    return found + skipped;
}
