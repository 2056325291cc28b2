/* Removes the files below a name with nftw or fts, which enter each directory by calls inside libc.
 * It stops once after the first entry, and ends by removing "afterwards" where it started. */
#include "victim.h"

#include <fts.h>
#include <ftw.h>
#include <string.h>

static int failures;

static void visit(const char *name, int is_file)
{
    static int seen;
    if (++seen == 2)
        hold(".");
    failures += is_file && unlink(name) != 0;
}

static int visit_for_nftw(const char *path, const struct stat *st, int type, struct FTW *at)
{
    (void)st;
    visit(path + at->base, type == FTW_F);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: walk_and_unlink nftw|nftw-depth|fts NAME");
    if (strcmp(argv[1], "fts") == 0) {
        FTS *tree = fts_open(argv + 2, FTS_PHYSICAL, NULL);
        for (FTSENT *entry; (entry = fts_read(tree));)
            visit(entry->fts_accpath, entry->fts_info == FTS_F);
        fts_close(tree);
    } else {
        int depth = strcmp(argv[1], "nftw") == 0 ? 0 : FTW_DEPTH;
        nftw(argv[2], visit_for_nftw, 4, FTW_CHDIR | FTW_PHYS | depth);
    }
    return unlink("afterwards") != 0 || failures;
}
