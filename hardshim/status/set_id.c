#include "hardshim/status/set_id.h"

#include "hardshim/host/mounts.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* fts gives up the whole search at a path of 65,535 bytes, which any user can make. */
#define DEEPEST_PATH PATH_MAX

static bool is_privileged(const FTSENT *file)
{
    mode_t mode = file->fts_statp->st_mode;
    return (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) &&
           ((mode & (S_ISUID | S_ISGID)) ||
            lgetxattr(file->fts_accpath, "security.capability", NULL, 0) > 0);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

const char **find_set_id_files(struct report *report)
{
    const char **paths = (const char **)allocated(calloc(1, sizeof *paths)), *unread = NULL;
    size_t count = 0;
    json_t *skipped = mounts_to_skip();
    FTS *walk = allocated(fts_open((char *[]){format("/"), NULL}, FTS_PHYSICAL, by_name));
    for (FTSENT *entry; errno = 0, (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (json_object_get(skipped, entry->fts_path)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_pathlen >= DEEPEST_PATH) {
            fts_set(walk, entry, FTS_SKIP);
            report_warning(report, format("paths of over 4 KiB were not searched, below %s",
                                          quoted(format("%.60s", entry->fts_path))));
        } else if (kind == FTS_F && is_privileged(entry)) {
            paths = (const char **)allocated(reallocarray((void *)paths, count + 2, sizeof *paths));
            paths[count++] = format("%s", entry->fts_path);
        } else if ((kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) && !unread &&
                   entry->fts_errno != ENOENT) {
            unread = format("%s: %s", quoted(entry->fts_path), strerror(entry->fts_errno));
        }
    }
    if (errno)
        unread = format("all of /: %m");
    if (unread)
        report_problem(report, VERDICT_UNKNOWN,
                       format("some set-id programs may be missed; cannot search %s", unread));
    fts_close(walk);
    json_decref(skipped);
    paths[count] = NULL;
    return (const char **)keep((void *)paths);
}
