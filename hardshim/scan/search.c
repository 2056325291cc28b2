#include "hardshim/scan/search.h"

#include "hardshim/host/tree.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_MS 200

struct progress {
    const struct search *search;
    bool is_shown, is_complete;
};

static bool is_excluded(const struct search *search, const char *path)
{
    for (size_t i = 0; i < search->excluded_count; i++)
        if (strcmp(search->excluded[i], path) == 0 ||
            fnmatch(search->excluded[i], path, FNM_LEADING_DIR) == 0)
            return true;
    return false;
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

static bool visit(const struct tree_entry *entry, void *context)
{
    struct progress *progress = context;
    const struct search *search = progress->search;
    if (is_excluded(search, entry->path))
        return false;
    if (entry->error) {
        say("cannot read %s: %s", quoted(entry->path), strerror(entry->error));
        progress->is_complete = false;
    } else if (entry->type == DT_LNK) {
        search->visit(&(struct found_link){entry->directory, entry->name, entry->path},
                      search->context);
    } else if (entry->type == DT_DIR && progress->is_shown) {
        show_progress();
    }
    return true;
}

bool search_tree(const struct search *search, const char *top)
{
    struct progress progress = {search, .is_shown = isatty(STDERR_FILENO), .is_complete = true};
    tree_walk(top, visit, &progress);
    if (progress.is_shown)
        fputs("\033[K", stderr);
    return progress.is_complete;
}
