/* hardshim race: finds a command's file races by watching it, and proves them against a decoy. */
#include "hardshim/host/program.h"
#include "hardshim/race/baseline.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/readable.h"
#include "hardshim/race/replay.h"
#include "hardshim/race/report.h"
#include "hardshim/race/rules.h"
#include "hardshim/race/unwatched.h"
#include "hardshim/util/cli.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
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

static struct report report;
static struct run run;
static unsigned max_runs = 50;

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
                                          {"sarif", no_argument, NULL, 's'},
                                          {"exposed-only", no_argument, NULL, 'e'},
                                          {"baseline", required_argument, NULL, 'b'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"max-runs", required_argument, NULL, 'm'},
                                          {"prove", no_argument, NULL, 'p'},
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
            run.timeout = parse_number("--timeout", optarg);
        if (option == 'm')
            max_runs = parse_number("--max-runs", optarg);
        if (option == 'b')
            baseline_load(optarg);
        if (option == 'd')
            inputs_add_scratch(optarg);
        if (option == 'r')
            run.reset = optarg;
        run.is_proving |= option == 'p' || option == 'g' || option == 'r';
        report.has_baseline |= option == 'b';
        report.sarif |= option == 's';
        rules_exposed_only |= option == 'e';
        report.guard |= option == 'g';
        report.json |= option == 'j';
        report.dry_run |= option == 'n';
    }
    if (report.json && report.sarif)
        die_of_usage("--json and --sarif both write to stdout; give one of them");
    if (optind == argc)
        die_of_usage("no command was given");
    run.command = argv + optind;
    run.is_proving &= !report.dry_run;
    if (run.is_proving && !run.timeout)
        run.timeout = REPLAY_TIMEOUT;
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
    setenv("RACEGUARD_STRICT", "0", true);
    setenv("HARDSHIM_BACKTRACE", "0", true);
    setenv("HARDSHIM_LOG", log, true);
    setenv("UV_USE_IO_URING", "0", true); /* or Node would open files behind our back */
}

int race_main(int argc, char **argv)
{
    parse(argc, argv);
    run.program = find_watchable(run.command[0]);
    inputs_start(run.command);
    set_environment(runner_start());
    if (run.is_proving)
        say("%s may run several times, with all its effects", quoted(run.program));
    report.first_run = runner_run(&run, rules_apply);
    if (!run.library_loaded)
        die("libmktemp-doctored.so never loaded, so nothing was tested; check that the command "
            "starts, and is a dynamic glibc program");
    readable_check_leftovers();
    baseline_apply();
    if (run.is_proving)
        replay_findings(&run, report.guard, max_runs);
    for (struct finding *finding = findings; finding; finding = finding->next)
        if (finding->outcome == LISTED && finding_tests_its_folder(finding))
            finding->outcome = NO_REPLAY;
    report.runs = run.count;
    return report_print(&report);
}
