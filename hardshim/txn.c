/* hardshim txn: lets a command change a directory tree all at once, or not at all. */
#include "txn.h"

#include "hardshim/children.h"
#include "hardshim/cli.h"
#include "hardshim/input.h"
#include "hardshim/path.h"
#include "hardshim/txn/answer.h"
#include "hardshim/txn/dialogue.h"
#include "hardshim/txn/keeper.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#define DECLINED 1
#define OPERAND 1 /* what getopt returns for an argument that is no option */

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
        if (option == '?')
            die_of_usage(NULL);
        if (option == OPERAND && options.directory)
            die_of_usage("put -- between the directory and the command");
        if (option == OPERAND)
            options.directory = optarg;
        options.dry_run |= option == 'd';
        options.ask |= option == 'a';
        options.undo |= option == 'u';
        if (option == 'n')
            options.flags |= TXN_NO_SYNC;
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

/* A note on the processes whose working directory a swap would leave in the old tree, or NULL. Call
 * it before the swap. */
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

static int unless_signalled(int status)
{
    int signal = signals_received();
    return signal ? 128 + signal : status;
}

static int status_of_failure(int error, int other_failure)
{
    switch (error) {
    case ECANCELED:
        return 128 + signals_received();
    case EAGAIN:
        return EX_TEMPFAIL;
    case EIO:
        return EX_IOERR;
    default:
        return other_failure;
    }
}

static int outcome(bool swapped, const char *left_behind, int other_failure)
{
    int status = swapped ? 0 : status_of_failure(errno, other_failure);
    pass_on_messages();
    if (swapped && left_behind)
        say("note: %s", left_behind);
    return status;
}

static int abort_with(struct txn *txn, int status)
{
    engine_abort(txn);
    pass_on_messages();
    return unless_signalled(status);
}

static int finish(struct txn *txn, const struct options *options, int status)
{
    bool input_was_read = input_finish();
    if (status == VIEW_LOST || status == OVERTAKEN) {
        const char *path = quoted(txn->store.target_path);
        if (status == OVERTAKEN)
            say("%s is being replaced by another transaction, so the command was stopped", path);
        else
            say("%s was moved or replaced from outside. The command was stopped, but may first "
                "have written to what is there now",
                path);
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
    if ((options->ask && !user_agrees(input_was_read)) || signals_received())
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
    if (options.ask)
        answer_prepare();
    bool begun = engine_begin(&txn, options.directory, show_progress);
    end_progress();
    pass_on_messages();
    if (!begun)
        return unless_signalled(CANNOT_START);
    if (signals_received())
        return abort_with(&txn, 0);
    return finish(&txn, &options, keeper_run(&txn, options.command));
}
