#include "hardshim/scan/search.h"

#include "hardshim/host/mounts.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* fts ends the whole search at a path of 65,535 bytes, which any user can make. */
#define PATH_LIMIT 30000
#define PROGRESS_MS 200

static bool is_excluded(const struct search *search, const char *path)
{
    for (size_t i = 0; i < search->excluded_count; i++)
        if (strcmp(search->excluded[i], path) == 0 ||
            fnmatch(search->excluded[i], path, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* fts has made the link's directory our working directory. Returns 0 or an errno value. */
static int visit_link(const struct search *search, const FTSENT *entry)
{
    int directory = open(".", O_PATH | O_CLOEXEC);
    if (directory < 0)
        return errno;
    search->visit(&(struct found_link){directory, entry->fts_accpath, entry->fts_path},
                  search->context);
    close(directory);
    return 0;
}

static void show_progress(void)
{
    static unsigned long directories;
    static int64_t shown_at;
    directories++;
    if (now_ms() - shown_at >= PROGRESS_MS) {
        fprintf(stderr, "\033[K%lu directories so far\r", directories);
        shown_at = now_ms();
    }
}

bool search_tree(const struct search *search, const char *top)
{
    json_t *skipped = mounts_to_skip();
    bool complete = true, shows_progress = isatty(STDERR_FILENO);
    FTS *tree = allocated(fts_open((char *[]){(char *)top, NULL}, FTS_PHYSICAL, NULL));
    for (FTSENT *entry; (errno = 0, entry = fts_read(tree));) {
        int error = entry->fts_errno;
        if ((entry->fts_level > 0 && json_object_get(skipped, entry->fts_path)) ||
            is_excluded(search, entry->fts_path)) {
            fts_set(tree, entry, FTS_SKIP);
            continue;
        }
        if (entry->fts_info == FTS_SL) {
            error = visit_link(search, entry);
        } else if (entry->fts_info == FTS_D && entry->fts_pathlen > PATH_LIMIT) {
            fts_set(tree, entry, FTS_SKIP);
            error = ENAMETOOLONG;
        } else if (entry->fts_info == FTS_D && shows_progress) {
            show_progress();
        }
        if (error && error != ENOENT) {
            say("cannot read %s: %s", quoted(entry->fts_path), strerror(error));
            complete = false;
        }
    }
    if (errno) {
        say("the search of %s ended early, as a directory moved: %m; try again", quoted(top));
        complete = false;
    }
    if (shows_progress)
        fputs("\033[K", stderr);
    fts_close(tree);
    json_decref(skipped);
    return complete;
}
