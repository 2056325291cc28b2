#include "common/sys/text.h"
#include "hardshim/jail/init/init.h"

#include <err.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>

#define MAX_SHOWN 5

/* What programs keep in a home for themselves, and nobody would call their output. */
#define HOME_FILES                                                                                 \
    "@(.cache|.config|.local|.npm|.cargo|.rustup|.m2|.gradle|.java|.gnupg|.pki|.ssh|.*history|"    \
    ".*hsts|.lesshst|.viminfo|.rnd)"

static const char *ignored; /* a pattern for the names at the top */
static unsigned long count;

static int report(const char *path, const struct stat *status, int type, struct FTW *place)
{
    char buffer[PATH_MAX];
    struct text name = text_in(buffer, sizeof buffer);
    if (place->level == 1 && fnmatch(ignored, path + place->base, FNM_EXTMATCH) == 0)
        return FTW_SKIP_SUBTREE;
    if (type != FTW_NS && !S_ISDIR(status->st_mode) && ++count <= MAX_SHOWN) {
        text_add_value(&name, path, sizeof buffer);
        warnx("warning: discarded with the jail's %s: %s",
              strncmp(path, SCRATCH, strlen(SCRATCH)) == 0 ? "home" : "working directory", buffer);
    }
    return FTW_CONTINUE;
}

static void search(const char *directory, const char *pattern)
{
    ignored = pattern;
    nftw(directory, report, 16, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
}

void report_discarded_files(const struct start *start)
{
    const char *pattern = start->starts_in_home ? HOME_FILES : ".*";
    if (start->home_is_temporary)
        search(SCRATCH, start->is_in_transaction ? "" : pattern);
    if (start->directory_is_temporary && !start->starts_in_home)
        search(".", "");
    if (count && start->is_in_transaction)
        warnx("warning: files left in the jail's home are no part of the transaction (%lu in all); "
              "to keep them, add --env HOME=DIR, with a DIR that --rw shares",
              count);
    else if (count)
        warnx("warning: %lu %s lost; to keep output, use --project, or --rw DIR --chdir DIR", count,
              count == 1 ? "file was" : "files were");
}
