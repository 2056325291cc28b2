/* hardshim race: finds a command's file races by watching it, and proves them against a decoy. */
#include "hardshim/race/runs.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#define LARGEST_NUMBER 86400
#define REPLAY_TIMEOUT 60

static const char help[] =
    "usage: hardshim race [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs COMMAND once, and tells where another account could change what it does to a file.\n\n"
    "  --prove            RUN IT AGAIN for each finding, with a link to a decoy planted\n"
    "  --reset COMMAND    restore the state before each of those runs; implies --prove\n"
    "  --guard            prove under libraceguard-lite; only a write-through counts then\n"
    "  --scratch FOLDER   treat this private folder, and those in it, as if shared\n"
    "  --exposed-only     leave out checks in folders that nobody else can write\n"
    "  --baseline FILE    leave out the findings of this earlier --json or --sarif report\n"
    "  --json             report as JSON\n"
    "  --sarif            report as SARIF 2.1.0\n"
    "  --dry-run          only list the calls that one run cannot decide\n"
    "  --timeout SECONDS  end each run after this long (60 with --prove)\n"
    "  --max-runs COUNT   prove at most this many names (50)\n\n"
    "Exits 1 if there is a finding, 0 if there is none, 2 if it cannot tell.\n";

struct race_options race = {.max_runs = 50};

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
    static const struct option known[] = {{"prove", no_argument, &race.prove, true},
                                          {"guard", no_argument, &race.guard, true},
                                          {"json", no_argument, &race.json, true},
                                          {"sarif", no_argument, &race.sarif, true},
                                          {"exposed-only", no_argument, &race.exposed_only, true},
                                          {"dry-run", no_argument, &race.dry_run, true},
                                          {"baseline", required_argument, NULL, 'b'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"max-runs", required_argument, NULL, 'm'},
                                          {"reset", required_argument, NULL, 'r'},
                                          {"scratch", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 't')
            race.timeout = parse_number("--timeout", optarg);
        if (option == 'm')
            race.max_runs = parse_number("--max-runs", optarg);
        if (option == 'b')
            baseline_load(optarg);
        if (option == 'd')
            inputs_add_scratch(optarg);
        if (option == 'r')
            race.reset = optarg;
        race.has_baseline |= option == 'b';
    }
    if (race.json && race.sarif)
        die_of_usage("--json and --sarif both write to stdout; give one of them");
    if (optind == argc)
        die_of_usage("no command was given");
    race.command = argv + optind;
    race.prove = (race.prove || race.guard || race.reset) && !race.dry_run;
    if (race.prove && !race.timeout)
        race.timeout = REPLAY_TIMEOUT;
}

static const char *find_watchable(const char *command)
{
    struct program program;
    const char *path = program_find(command);
    if (!path || eaccess(path, X_OK) != 0)
        die("cannot run %s: %m", quoted(command));
    if (!program_resolve(path, &program))
        die("cannot read %s to check that a preload reaches it: %m", quoted(program.path));
    const char *reason = unwatched_reason(&program, geteuid(), getegid());
    if (reason)
        die("%s %s", quoted(program.path), reason);
    return path;
}

int race_main(int argc, char **argv)
{
    parse(argc, argv);
    race.program = find_watchable(race.command[0]);
    inputs_start(race.command);
    runner_start();
    if (race.prove)
        say("%s may run several times, with all its effects", quoted(race.program));
    struct run_result first_run = runner_run(rules_apply);
    if (!first_run.library_loaded)
        die("libmktemp-doctored.so never loaded, so nothing was tested; check that the command "
            "starts, and is a dynamic glibc program");
    readable_check_leftovers();
    baseline_apply();
    if (race.prove)
        replay_findings();
    for (struct finding *finding = findings; finding; finding = finding->next)
        if (finding->outcome == LISTED && finding_tests_its_folder(finding))
            finding->outcome = NO_REPLAY;
    return report_print(first_run);
}
