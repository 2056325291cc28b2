/* hardshim unwrap: frees a program of the guards.
 *
 * An original is chosen by the program's present bytes, never by its name, so an upgrade is never
 * undone. */
#include "hardshim/host/wrapped/patch.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/search.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: hardshim unwrap [OPTION...] PROGRAM...\n"
    "       hardshim unwrap [OPTION...] --all\n\n"
    "Restores each PROGRAM as it was before 'hardshim wrap'.\n\n"
    "  --all      restore every wrapped program\n"
    "  --dry-run  check everything and change nothing\n"
    "  --json     print the result as JSON\n\n"
    "Exits 0 on success, and 2 if any program failed. The others are still restored.\n";

/* Restores this one name. */
static void restore(const char *path)
{
    struct target target = target_open(path);
    if (!dry_run)
        target_sweep(&target);
    if (!is_wrapped(&target.program))
        return;
    target_require_replaceable(&target);
    struct image original = patch_original(&target);
    if (!dry_run)
        target_replace(&target, original);
    report_change("%s %s", dry_run ? "would unwrap" : "unwrapped", quoted(target.path));
}

/* Restoring a link makes it a file of its own, whose privileges no upgrade would take away. */
static void require_made_by_root(const char *path)
{
    struct stat status;
    if (fstat(target_open(path).directory_fd, &status) != 0)
        die("cannot examine the directory of %s: %m", quoted(path));
    if (status.st_mode & (S_IWGRP | S_IWOTH))
        die("another user may have put %s there; if it is yours, unwrap it by name", quoted(path));
}

static void restore_link(const char *path)
{
    require_made_by_root(path);
    restore(path);
}

/* Any user may have made a link or a copy, so trouble with one does not fail the command. */
static void restore_unrecorded(const char *path)
{
    if (!attempt(restore_link, path))
        say("%s still needs hardshim's libraries; replace or delete it", quoted(path));
}

static bool is_listed(char *const *list, const char *path)
{
    while (*list && strcmp(*list, path) != 0)
        list++;
    return *list;
}

static void forget(const char *path)
{
    if (!dry_run)
        records_drop(path, NULL);
}

static void forget_gone(const char *path)
{
    const char *absolute = path;
    if (*path != '/')
        absolute = format("%s/%s", (char *)keep(getcwd(NULL, 0)), path);
    if (!is_listed(wrap_recorded_programs(), absolute))
        die("there is no %s, and no record of it; check the name", quoted(path));
    forget(absolute);
    report_change("%s %s, which is gone", dry_run ? "would forget" : "forgot", quoted(absolute));
}

/* Links go first: once the program is replaced, nothing leads to them. */
static void unwrap(const char *path)
{
    if (is_gone(path)) {
        forget_gone(path);
        return;
    }
    struct target target = target_open(path);
    if (is_wrapped(&target.program)) {
        target_require_replaceable(&target);
        for (char **link = search_links(&target, true); *link; link++)
            restore_unrecorded(*link);
    } else {
        report("%s is not wrapped; left as it is", quoted(target.path));
    }
    restore(target.path);
    forget(target.path);
    forget(path);
}

static void restore_with_links(const char *path)
{
    require_made_by_root(path);
    struct target target = target_open(path);
    if (is_wrapped(&target.program))
        unwrap(path);
}

static void unwrap_unrecorded(const char *unused)
{
    (void)unused;
    char **recorded = wrap_recorded_programs();
    for (char **found = search_wrapped(recorded); *found; found++)
        if (!is_listed(recorded, *found) && !attempt(restore_with_links, *found))
            say("%s still needs hardshim's libraries; replace or delete it", quoted(*found));
}

/* A program whose directory is missing or empty may be on a file system that is not mounted. */
static void unwrap_recorded(const char *path)
{
    glob_t neighbours = {0};
    int directory = (int)(strrchr(path, '/') - path);
    if (is_gone(path) &&
        glob(format("%.*s/*", directory, path), GLOB_NOESCAPE, NULL, &neighbours) != 0)
        say("%s is missing, so its original is kept; mount its file system, or forget it with "
            "'hardshim unwrap %s'",
            quoted(path), shell_word(path));
    else
        unwrap(path);
    globfree(&neighbours);
}

static void unwrap_named(const char *name)
{
    unwrap(target_path(name));
}

int unwrap_main(int argc, char **argv)
{
    static const struct option known[] = {{"all", no_argument, NULL, 'a'}, COMMON_OPTIONS};
    bool all = false;
    while (next_option(argc, argv, known, help) != -1)
        all = true;
    if (all == (optind < argc))
        die_of_usage("give either programs or --all");
    records_lock(false);
    if (!all)
        return attempt_each(unwrap_named, argv + optind);
    /* Unrecorded copies go first, while the originals are still kept. The search for them needs the
     * libraries; recorded programs are restored even if those are missing. */
    if (!attempt(unwrap_unrecorded, NULL))
        say("only recorded programs are restored; unwrap any other by name");
    return attempt_each(unwrap_recorded, wrap_recorded_programs());
}
