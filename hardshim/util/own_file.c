#include "hardshim/util/own_file.h"

#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum origin own_file_origin(const char *text, const char *mark, long newest)
{
    if (!text)
        return ABSENT;
    const char *found = strstr(text, mark);
    if (!found)
        return FOREIGN;
    long number = strtol(found + strlen(mark), NULL, 10);
    return number >= 1 && number <= newest ? OURS : OTHER_FORMAT;
}

void own_file_require(const char *path, enum origin origin)
{
    if (origin == OTHER_FORMAT)
        die("%s has a format that this version does not know; move it away first", path);
    if (origin != ABSENT && origin != OURS)
        die("%s was written or edited by someone else; move it away first", path);
}

/* systemd and the guards read only names that end in ".conf". */
static void set_aside(const char *path)
{
    const char *saved = format("%s.saved", path);
    for (int number = 2; access(saved, F_OK) == 0; number++)
        saved = format("%s.saved%d", path, number);
    if (!dry_run && rename(path, saved) != 0)
        die("cannot rename %s: %m", quoted(path));
    report_change("%s was edited, and is kept as %s", quoted(path), quoted(saved));
}

bool own_file_remove(const char *path, enum origin origin)
{
    if (origin == FOREIGN || origin == OTHER_FORMAT) {
        say("%s is left alone: %s; remove it by hand if it is not wanted", quoted(path),
            origin == FOREIGN ? "hardshim did not write it"
                              : "this version does not know its format");
        return false;
    }
    if (origin == EDITED)
        set_aside(path);
    const char *draft = format("%s" DRAFT_SUFFIX, path);
    if (origin == ABSENT && access(draft, F_OK) != 0)
        return true;
    file_remove(path);
    if (!dry_run)
        rmdir(dirname(format("%s", path)));
    return true;
}
