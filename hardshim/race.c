/* hardshim race: finds temp-file races in a command by winning them against a decoy. */
#include "hardshim/cli.h"
#include "hardshim/program.h"
#include "hardshim/race/decoy.h"
#include "hardshim/race/log.h"
#include "hardshim/race/report.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#define LARGEST_NUMBER 86400

static const char help[] =
    "usage: hardshim race [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
    "Tells whether your program has a temp-file race. COMMAND RUNS SEVERAL TIMES: once to list\n"
    "the names it checks and then creates, and once for each with a link to a decoy planted.\n\n"
    "  --guard            run it under libraceguard-lite\n"
    "  --json             report as JSON\n"
    "  --dry-run          run it once, list the names and plant nothing\n"
    "  --timeout SECONDS  end each run after this long (60)\n"
    "  --max-runs COUNT   try at most this many names (50)\n\n"
    "Exits 1 if a name was written through, 0 if none was, 2 if it cannot tell.\n";

static struct report report;
static struct run run = {.timeout = 60};
static unsigned max_runs = 50;
static struct candidate *current;

static unsigned parse_number(const char *option, const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > LARGEST_NUMBER)
        die("%s: expected a whole number from 1 to %d, not %s", option, LARGEST_NUMBER,
            quoted(text));
    return (unsigned)number;
}

static void parse(int argc, char **argv)
{
    static const struct option known[] = {{"guard", no_argument, NULL, 'g'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"max-runs", required_argument, NULL, 'm'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 't')
            run.timeout = parse_number("--timeout", optarg);
        if (option == 'm')
            max_runs = parse_number("--max-runs", optarg);
        report.guard |= option == 'g';
        report.json |= option == 'j';
        report.dry_run |= option == 'n';
    }
    if (optind == argc)
        die_of_usage("no command was given");
    run.command = argv + optind;
}

static const char *find_reachable(const char *command)
{
    struct program program;
    const char *path = program_find(command);
    if (!path || eaccess(path, X_OK) != 0)
        die("cannot run %s: %m", quoted(command));
    if (!program_resolve(path, &program))
        die("cannot read %s to check that a preload reaches it: %m", quoted(program.path));
    if (program_obstacle(&program))
        die("%s %s", quoted(program.path), program_obstacle(&program));
    if (program_privilege(&program))
        die("%s is %s, so the loader ignores LD_PRELOAD for it; test a plain copy",
            quoted(program.path), program_privilege(&program));
    if (program.is_go)
        die("%s is a Go program, whose system calls no preload sees; review it by other means",
            quoted(program.path));
    return path;
}

/* The guard is named even without --guard: only then can a system-wide one be switched off. */
static void set_environment(const char *log)
{
    const char *inherited = getenv("LD_PRELOAD");
    const char *list = format("%s %s", library_preload_path(LIBRARY_DOCTORED),
                              library_preload_path(LIBRARY_RACEGUARD));
    if (inherited)
        list = format("%s %s", inherited, list);
    setenv("LD_PRELOAD", list, true);
    setenv("RACEGUARD_MODE", report.guard ? "deny" : "off", true);
    setenv("MKTEMP_DOCTORED_MATCH", "/*", true);
    setenv("MKTEMP_DOCTORED_ANNOUNCE", "1", true);
    setenv("HARDSHIM_LOG", log, true);
}

static struct ending run_once(bool backtrace, bool strict)
{
    setenv("HARDSHIM_BACKTRACE", backtrace ? "1" : "0", true);
    setenv("RACEGUARD_STRICT", strict ? "1" : "0", true);
    names_begin_run();
    report.runs++;
    return runner_run(&run);
}

static void list_candidates(const char *log)
{
    run.on_stop = names_add;
    run.watched = names_start_watching();
    run.on_readable = names_note_creations;
    report.first_run = run_once(true, false);
    names_note_creations();
    close(run.watched);
    run.watched = -1;
    log_read(log);
    if (report.first_run.left_children)
        say("warning: the command left processes running, which were killed; keep it in the "
            "foreground to have them tested");
    if (report.first_run.status)
        say("warning: with nothing planted, the command ended with status %d",
            report.first_run.status);
    report.candidates = keep(calloc(name_count + 1, sizeof *report.candidates));
    for (size_t i = 0; i < name_count; i++)
        if (names[i].created)
            report.candidates[report.count++] = (struct candidate){.name = &names[i]};
}

static void plant_if_current(const char *path)
{
    struct name name;
    if (current->outcome != NOT_REACHED || !name_describe(path, &name) ||
        names_match(&name) != current->name)
        return;
    if (decoy_plant(name.path, report.guard)) {
        current->planted = name.path;
        current->outcome = SAFE;
    } else {
        say("warning: cannot plant a link at %s: %m", quoted(path));
        current->outcome = NOT_PLANTED;
    }
}

/* Outside world-writable directories the guard may excuse a link of the directory's owner. An
 * attacker's link is never that, but ours is unless root gives it away; strict mode has no excuses.
 */
static void try_candidate(struct candidate *candidate, const char *decoy)
{
    current = candidate;
    candidate->outcome = NOT_REACHED;
    run.on_stop = plant_if_current;
    decoy_create(decoy);
    struct ending ending =
        run_once(false, report.guard && geteuid() != 0 && !candidate->name->world_writable);
    decoy_unplant();
    if (decoy_changed())
        candidate->outcome = WRITTEN;
    else if (ending.timed_out)
        candidate->outcome = TIMED_OUT;
}

int race_main(int argc, char **argv)
{
    parse(argc, argv);
    run.program = find_reachable(run.command[0]);
    const char *directory = runner_start();
    const char *log = format("%s/log", directory);
    set_environment(log);
    if (report.dry_run)
        say("%s will run once, with all its effects; nothing is planted", quoted(run.program));
    else
        say("%s will run several times (at most %u), with all its effects", quoted(run.program),
            max_runs + 1);
    list_candidates(log);
    for (size_t i = 0; i < report.count && !report.dry_run; i++) {
        if (i < max_runs)
            try_candidate(&report.candidates[i], format("%s/decoy", directory));
        else
            report.candidates[i].outcome = OVER_LIMIT;
    }
    return report_print(&report);
}
