/* hardshim unwrap: frees a program of the guards.
 *
 * An original is chosen by the program's present bytes, never by its name, so an upgrade is never
 * undone. */
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/target.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <string.h>

static const char help[] =
    "usage: hardshim unwrap [OPTION...] PROGRAM...\n"
    "       hardshim unwrap [OPTION...] --all\n\n"
    "Restores each PROGRAM as it was before 'hardshim wrap'.\n\n"
    "  --all      restore every wrapped program\n"
    "  --dry-run  check everything and change nothing\n"
    "  --json     print the result as JSON\n\n"
    "Exits 0 on success, and 2 if any program failed. The others are still restored.\n";

/* Restores this one name. */
static void restore(struct target target)
{
    if (!is_wrapped(&target.program))
        return;
    target_require_replaceable(&target);
    struct bytes original = patch_original(&target);
    if (!dry_run)
        target_replace(&target, original);
    report_change("%s %s", dry_run ? "would unwrap" : "unwrapped", quoted(target.path));
}

/* A user can make a hard link to a set-id program wherever they can write. Restoring that link
 * would give them a set-id file of its own, which no later chmod of the program would reach. */
static struct target open_unrecorded(const char *path)
{
    struct target target = target_open(path);
    struct stat status;
    if (stat(directory_of(target.path), &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        die("another user may have put %s there; if it is yours, unwrap it by name", quoted(path));
    return target;
}

/* Any user may have made a link or a copy, so trouble with one does not fail the command. */
static void attempt_unrecorded(void (*action)(const char *path), char **paths)
{
    for (; *paths; paths++)
        if (!attempt(action, *paths))
            say("%s still needs hardshim's libraries; replace or delete it", quoted(*paths));
}

static void restore_link(const char *path)
{
    restore(open_unrecorded(path));
}

/* Links go first: once the program is replaced, nothing leads to them. */
static void restore_with_links(struct target target)
{
    if (is_wrapped(&target.program)) {
        target_require_replaceable(&target);
        attempt_unrecorded(restore_link, search_links(&target, true));
        restore(target_open(target.path)); /* again: losing a link has changed its ctime */
    }
    records_drop(target.path, NULL);
}

static void unwrap(const char *name)
{
    const char *path = target_path(name);
    if (is_gone(path)) {
        path = path_from(NULL, path);
        if (!records_drop(path, NULL))
            die("there is no %s, and no record of it; check the name", quoted(name));
        report_change("%s %s, which is gone", dry_run ? "would forget" : "forgot", quoted(path));
        return;
    }
    struct target target = target_open(path);
    if (!is_wrapped(&target.program))
        report("%s is not wrapped; left as it is", quoted(target.path));
    restore_with_links(target);
    records_drop(path, NULL); /* an upgrade may have moved the program and left a link */
}

static void unwrap_copy(const char *path)
{
    restore_with_links(open_unrecorded(path));
}

static void unwrap_copies(const char *unused)
{
    (void)unused;
    attempt_unrecorded(unwrap_copy, search_wrapped());
}

/* A program whose directory is missing or empty may be on a file system that is not mounted. */
static void unwrap_recorded(const char *path)
{
    if (is_gone(path) && !*files_matching(format("%s/*", directory_of(path))))
        say("%s is missing, so its original is kept; mount its file system, or forget it with "
            "'hardshim unwrap %s'",
            quoted(path), shell_word(path));
    else
        unwrap(path);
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
        return attempt_each(unwrap, argv + optind);
    /* Unrecorded copies go first, while the originals are still kept. The search for them needs the
     * libraries; recorded programs are restored even if those are missing. */
    if (!attempt(unwrap_copies, NULL))
        say("only recorded programs are restored; unwrap any other by name");
    return attempt_each(unwrap_recorded, wrap_recorded_programs());
}
