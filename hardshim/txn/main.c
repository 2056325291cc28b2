/* hardshim txn: lets a command change a directory tree all at once, or not at all. */
#include "hardshim/txn/command.h"
#include "hardshim/util/input.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#define DECLINED 1
#define OPERAND 1 /* what getopt returns for an argument that is no option */

static const char help[] =
    "usage: hardshim txn [--dry-run] [--ask] [--no-sync] DIR -- COMMAND [ARGUMENT...]\n"
    "       hardshim txn --undo [--force] [--no-sync] DIR\n"
    "       hardshim txn --list | --clean DIR\n\n"
    "Runs COMMAND on a private copy of DIR, at DIR's own path. If it exits with 0, the copy\n"
    "replaces DIR in one step. Otherwise DIR is left untouched, and the files that COMMAND\n"
    "added or changed are kept beside it. DIR need not exist yet.\n\n"
    "  --dry-run  list what would change, and abort\n"
    "  --ask      list what would change, and ask\n"
    "  --no-sync  do not wait for the disk; a power cut may then damage DIR\n"
    "  --undo     bring back the tree that the last commit replaced\n"
    "  --force    undo even if DIR has changed since, and keep the displaced tree\n"
    "  --list     list the trees that are saved or kept beside DIR\n"
    "  --clean    delete them, also the one for --undo\n\n"
    "Exits as COMMAND does; 75 if DIR was changed from outside meanwhile, 74 if the commit fails\n"
    "for another reason, 1 if you decline, 125 if the transaction cannot start.\n";

struct options {
    int dry_run, ask, undo, list, clean, force, no_sync;
    unsigned flags;
    const char *directory;
    char **command;
};

/* Options may stand on either side of DIR. */
static struct options parse(int argc, char **argv)
{
    struct options options = {0};
    const struct option known[] = {{"dry-run", no_argument, &options.dry_run, true},
                                   {"ask", no_argument, &options.ask, true},
                                   {"no-sync", no_argument, &options.no_sync, TXN_NO_SYNC},
                                   {"undo", no_argument, &options.undo, true},
                                   {"force", no_argument, &options.force, FORCE},
                                   {"list", no_argument, &options.list, true},
                                   {"clean", no_argument, &options.clean, true},
                                   {"help", no_argument, NULL, 'h'},
                                   {0}};
    for (int option; (option = getopt_long(argc, argv, "-h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == OPERAND && options.directory)
            die_of_usage("put -- between the directory and the command");
        if (option == OPERAND)
            options.directory = optarg;
    }
    options.flags = MAY_BE_ABSENT | ONLY_IF_CHANGED | options.force | options.no_sync;
    options.command = argv + optind;
    if (!options.directory)
        die_of_usage("no directory was given");
    int actions = options.undo + options.list + options.clean;
    if (actions > 1)
        die_of_usage("choose one of --undo, --list and --clean");
    if (actions && (*options.command || options.dry_run || options.ask))
        die_of_usage("--undo takes no command, --dry-run or --ask, nor do --list and --clean");
    if (options.force && !options.undo)
        die_of_usage("--force goes only with --undo");
    if (!actions && !*options.command)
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
static const char *note_on_working_directories(const char *directory)
{
    char path[PATH_MAX], here[PATH_MAX];
    if (!realpath(directory, path))
        return NULL;
    struct process_list others = processes_working_in(path);
    if (!*others.text && !(getcwd(here, sizeof here) && path_is_under(here, path)))
        return NULL;
    return format(
        "a working directory in %s stays in the old tree (%s); in a shell, run: cd \"$PWD\"",
        quoted(path), *others.text ? others.text : "yours");
}

static int unless_signalled(int status)
{
    int signal = signals_received();
    return signal ? 128 + signal : status;
}

static int report_swap(bool ok, const char *note, int other_failure)
{
    print_messages();
    if (ok && note)
        say("note: %s", note);
    if (ok)
        return 0;
    if (last_failure() == ECANCELED)
        return 128 + signals_received();
    if (last_failure() == EAGAIN)
        return EX_TEMPFAIL;
    return last_failure() == EIO ? EX_IOERR : other_failure;
}

static const char *describe_signal(int signal)
{
    return format("signal %d (%s)", signal, strsignal(signal));
}

static int abort_with(struct txn *txn, int status, const char *cause)
{
    const char *path = quoted(txn->store.target_path);
    engine_abort(txn);
    print_messages();
    if (signals_received())
        cause = format("interrupted by %s", describe_signal(signals_received()));
    say("rolled back: %s. %s %s; anything that the command did outside it stays done", cause, path,
        txn->is_new ? "was not created" : "is unchanged");
    return unless_signalled(status);
}

static const char *describe_exit(int status)
{
    if (status > 128 && status < 128 + NSIG)
        return format("the command ended with status %d, as from %s", status,
                      describe_signal(status - 128));
    return format("the command ended with status %d", status);
}

static int undo(const struct options *options)
{
    const char *note = note_on_working_directories(options->directory);
    int status = report_swap(engine_undo(options->directory, options->flags), note, CANNOT_START);
    if (status == EX_TEMPFAIL && !options->force)
        say("--undo --force goes ahead, and keeps the tree that it displaces");
    return status;
}

static int commit(struct txn *txn)
{
    const char *note = note_on_working_directories(txn->store.target_path);
    bool ok = engine_commit(txn);
    return report_swap(ok, txn->swap == SWAPPED ? note : NULL, EX_IOERR);
}

static int finish(struct txn *txn, const struct options *options, int status)
{
    bool input_was_read = input_finish();
    if (status == VIEW_LOST || status == KILLED_FOR_SWAP) {
        const char *path = quoted(txn->store.target_path);
        if (status == KILLED_FOR_SWAP)
            say("%s is being replaced by another transaction, so the command was stopped", path);
        else
            say("%s was moved or replaced from outside. The command was stopped, but may first "
                "have written to what is there now",
                path);
        engine_keep_copy(txn);
        print_messages();
        return EX_TEMPFAIL;
    }
    if (status == LEFT_RUNNING)
        return abort_with(txn, EX_IOERR,
                          "the command's background processes had not finished; make it wait for "
                          "them, or start them outside the transaction");
    if (status != 0 || signals_received())
        return abort_with(txn, status, describe_exit(status));
    if (txn->is_new && count_entries(txn->tree) == 0)
        return abort_with(
            txn, EX_IOERR,
            "the command put nothing into the new directory, whose name may be mistyped");
    if (!restore_groups(txn))
        return abort_with(txn, EX_IOERR, "a file would lose its group");
    if ((options->dry_run || options->ask) && !run_keeping_locks(show_changes, txn))
        return abort_with(txn, EX_IOERR, "the changes could not be listed");
    if (options->dry_run)
        return abort_with(txn, 0, "this was a dry run");
    if ((options->ask && !user_agrees(input_was_read)) || signals_received())
        return abort_with(txn, DECLINED, "the commit was not approved");
    return commit(txn);
}

int txn_main(int argc, char **argv)
{
    static struct txn txn;
    failure_status = CANNOT_START;
    fill_closed_standard_descriptors();
    struct options options = parse(argc, argv);
    if (options.list || options.clean)
        return list_or_clean(options.directory, options.clean);
    signals_hold();
    /* An enclosing transaction would abort on finding our background process. */
    txn_hooks = (struct txn_hooks){show_progress, signals_received,
                                   getenv("HARDSHIM_TXN") ? NULL : start_deleting};
    if (options.undo)
        return undo(&options);
    refuse_stale_working_directory();
    if (options.ask)
        answer_prepare();
    bool begun = engine_begin(&txn, options.directory, options.flags);
    end_progress();
    print_messages();
    if (!begun)
        return unless_signalled(CANNOT_START);
    if (signals_received())
        return abort_with(&txn, 0, "interrupted");
    if (txn.is_new)
        say("note: %s is a new directory", quoted(txn.store.target_path));
    return finish(&txn, &options, supervisor_run(&txn, options.command));
}
