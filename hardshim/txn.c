/* hardshim txn: lets a command change a directory tree all at once, or not at all. */
#include "txn.h"

#include "hardshim/children.h"
#include "hardshim/cli.h"
#include "hardshim/path.h"
#include "hardshim/txn/dialogue.h"
#include "hardshim/txn/keeper.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#define DECLINED 1

static const char help[] =
    "usage: hardshim txn [--dry-run] [--ask] [--no-sync] DIR -- COMMAND [ARGUMENT...]\n"
    "       hardshim txn --undo [--no-sync] DIR\n\n"
    "Runs COMMAND on a private copy of DIR, at DIR's own path. If it exits with 0, the copy\n"
    "replaces DIR in one step. Otherwise DIR is left untouched.\n\n"
    "  --dry-run  list what would change, and abort\n"
    "  --ask      list what would change, and ask\n"
    "  --no-sync  do not wait for the disk; a power cut may then damage DIR\n"
    "  --undo     bring back the tree that the last commit replaced\n\n"
    "Exits as COMMAND does; 75 if DIR was changed from outside meanwhile, 74 if the commit fails\n"
    "for another reason, 1 if you decline, 125 if the transaction cannot start.\n";

struct options {
    bool dry_run, ask, undo;
    unsigned flags;
    const char *directory;
    char **command;
};

/* Options may stand on either side of DIR. */
static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"dry-run", no_argument, NULL, 'd'}, {"ask", no_argument, NULL, 'a'},
        {"no-sync", no_argument, NULL, 'n'}, {"undo", no_argument, NULL, 'u'},
        {"help", no_argument, NULL, 'h'},    {0}};
    struct options options = {0};
    for (int option; (option = getopt_long(argc, argv, "-h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?' || (option == 1 && options.directory))
            die_of_usage(option == 1 ? "put -- between the directory and the command" : NULL);
        options.directory = option == 1 ? optarg : options.directory;
        options.dry_run |= option == 'd';
        options.ask |= option == 'a';
        options.undo |= option == 'u';
        options.flags |= option == 'n' ? TXN_NO_SYNC : 0;
    }
    options.command = argv + optind;
    if (!options.directory)
        die_of_usage("no directory was given");
    if (options.undo && (*options.command || options.dry_run || options.ask))
        die_of_usage("--undo takes no command, --dry-run or --ask");
    if (!options.undo && !*options.command)
        die_of_usage("no command was given");
    if (options.dry_run && options.ask)
        die_of_usage("choose one of --dry-run and --ask");
    return options;
}

/* Relative names would reach a tree that is due to be deleted. */
static void refuse_stale_working_directory(void)
{
    char here[PATH_MAX];
    if (getcwd(here, sizeof here) && path_is_in_a_store(here))
        die("the working directory is in a tree that a commit has replaced; run: cd \"$PWD\"");
}

/* Call before the swap, and say the result after it. */
static const char *who_stays_behind(const char *directory)
{
    char path[PATH_MAX], here[PATH_MAX];
    if (!realpath(directory, path))
        return NULL;
    const char *others = processes_working_in(path);
    if (!others && !(getcwd(here, sizeof here) && path_is_under(here, path)))
        return NULL;
    return format(
        "a working directory in %s stays in the old tree (%s); in a shell, run: cd \"$PWD\"",
        quoted(path), others ? others : "yours");
}

static int outcome(bool swapped, const char *left_behind, int other_failure)
{
    int status = swapped              ? 0
                 : errno == ECANCELED ? 128 + signals_received()
                 : errno == EAGAIN    ? EX_TEMPFAIL
                 : errno == EIO       ? EX_IOERR
                                      : other_failure;
    pass_on_messages();
    if (swapped && left_behind)
        say("note: %s", left_behind);
    return status;
}

static int abort_with(struct txn *txn, int status)
{
    engine_abort(txn);
    pass_on_messages();
    return signals_received() ? 128 + signals_received() : status;
}

static int finish(struct txn *txn, const struct options *options, int status)
{
    if (status == VIEW_LOST || status == OVERTAKEN) {
        say("%s %s", quoted(txn->store.target_path),
            status == OVERTAKEN
                ? "is being replaced by another transaction, so the command was stopped"
                : "was moved or replaced from outside. The command was stopped, but may first have "
                  "written to what is there now");
        engine_keep(txn);
        pass_on_messages();
        return EX_TEMPFAIL;
    }
    if (status != 0 || signals_received())
        return abort_with(txn, status);
    if ((options->dry_run || options->ask) && !show_changes(txn))
        return abort_with(txn, EX_IOERR);
    if (options->dry_run)
        return abort_with(txn, 0);
    if ((options->ask && !user_agrees()) || signals_received())
        return abort_with(txn, DECLINED);
    const char *left_behind = who_stays_behind(txn->store.target_path);
    return outcome(engine_commit(txn, options->flags, signals_received), left_behind, EX_IOERR);
}

int txn_main(int argc, char **argv)
{
    static struct txn txn;
    failure_status = CANNOT_START;
    fill_closed_standard_descriptors();
    struct options options = parse(argc, argv);
    signals_hold();
    if (options.undo) {
        const char *left_behind = who_stays_behind(options.directory);
        return outcome(engine_undo(options.directory, options.flags, signals_received), left_behind,
                       CANNOT_START);
    }
    refuse_stale_working_directory();
    bool begun = engine_begin(&txn, options.directory, show_progress);
    end_progress();
    pass_on_messages();
    if (!begun)
        return signals_received() ? 128 + signals_received() : CANNOT_START;
    return finish(&txn, &options, signals_received() ? 0 : keeper_run(&txn, options.command));
}
