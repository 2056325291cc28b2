#include "hardshim/status/set_id.h"

#include "hardshim/host/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

struct search {
    struct report *report;
    const char **paths;
    size_t count;
    bool has_failed;
};

static bool is_privileged(const char *path, mode_t mode)
{
    return (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) &&
           ((mode & (S_ISUID | S_ISGID)) || lgetxattr(path, "security.capability", NULL, 0) > 0);
}

/* Only the first is reported: an ordinary user would get hundreds. */
static void note_error(struct search *search, const char *path, int error)
{
    if (error == ENOENT || search->has_failed)
        return;
    search->has_failed = true;
    report_problem(search->report, VERDICT_UNKNOWN,
                   format("some set-id programs may be missed; cannot search %s: %s", quoted(path),
                          strerror(error)));
}

/* Any user can make a very long path, so that must not change the verdict. */
static bool visit(const struct tree_entry *entry, void *context)
{
    struct search *search = context;
    struct stat status;
    if (entry->error == EMFILE || strlen(entry->path) >= PATH_MAX) {
        report_warning(search->report, format("very deep paths were not searched, below %s",
                                              quoted(format("%.60s", entry->path))));
    } else if (entry->error) {
        note_error(search, entry->path, entry->error);
    } else if (entry->type != DT_REG) {
        return true;
    } else if (fstatat(entry->directory, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        note_error(search, entry->path, errno);
    } else if (is_privileged(entry->path, status.st_mode)) {
        search->paths = (const char **)allocated(
            reallocarray((void *)search->paths, search->count + 2, sizeof *search->paths));
        search->paths[search->count++] = format("%s", entry->path);
    }
    return false;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **find_set_id_files(struct report *report)
{
    struct search search = {report, (const char **)allocated(malloc(sizeof(char *))), 0, false};
    tree_walk("/", visit, &search);
    qsort((void *)search.paths, search.count, sizeof *search.paths, by_path);
    search.paths[search.count] = NULL;
    return (const char **)keep((void *)search.paths);
}
