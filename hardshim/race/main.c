/* hardshim race: finds a command's file races by watching it, and proves them against a decoy. */
#include "hardshim/host/program.h"
#include "hardshim/race/baseline.h"
#include "hardshim/race/given.h"
#include "hardshim/race/judge.h"
#include "hardshim/race/replay.h"
#include "hardshim/race/report.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/event_line.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_NUMBER 86400

static const char help[] =
    "usage: hardshim race [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
    "Tells where another account could change what your program does to a file. COMMAND RUNS\n"
    "SEVERAL TIMES: once to judge each call, and again for each finding that a decoy can prove.\n\n"
    "  --guard            run it under libraceguard-lite; only a write-through counts then\n"
    "  --exposed-only     leave out checks in folders that nobody else can write\n"
    "  --baseline FILE    leave out the findings of this earlier --json or --sarif report\n"
    "  --json             report as JSON\n"
    "  --sarif            report as SARIF 2.1.0\n"
    "  --dry-run          run it once and plant nothing\n"
    "  --timeout SECONDS  end each run after this long (60)\n"
    "  --max-runs COUNT   try at most this many names (50)\n\n"
    "Exits 1 if there is a finding, 0 if there is none, 2 if it cannot tell.\n";

static struct report report;
static struct run run = {.timeout = 60};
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
    static const struct option known[] = {
        {"guard", no_argument, NULL, 'g'},          {"json", no_argument, NULL, 'j'},
        {"sarif", no_argument, NULL, 's'},          {"exposed-only", no_argument, NULL, 'e'},
        {"baseline", required_argument, NULL, 'b'}, {"dry-run", no_argument, NULL, 'n'},
        {"timeout", required_argument, NULL, 't'},  {"max-runs", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},           {0}};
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
        report.has_baseline |= option == 'b';
        report.sarif |= option == 's';
        judge_exposed_only |= option == 'e';
        report.guard |= option == 'g';
        report.json |= option == 'j';
        report.dry_run |= option == 'n';
    }
    if (report.json && report.sarif)
        die_of_usage("--json and --sarif both write to stdout; give one of them");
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
    setenv("RACEGUARD_STRICT", "0", true);
    setenv("HARDSHIM_BACKTRACE", "0", true);
    setenv("HARDSHIM_LOG", log, true);
}

static void read_log(const char *path)
{
    char line[8192];
    FILE *log = fopen(path, "re");
    while (log && fgets(line, sizeof line, log)) {
        struct logged logged = {0};
        line[strcspn(line, "\n")] = '\0';
        if (logged_parse(&logged, line) && strcmp(logged.fields[FIELD_EVENT], "no-pause") == 0 &&
            logged.fields[FIELD_PATH])
            report.unseen = format("%s", logged.fields[FIELD_PATH]);
    }
    if (log)
        fclose(log);
}

static void watch(const char *log)
{
    report.first_run = runner_run(&run, judge_call);
    if (!run.was_reached)
        die("libmktemp-doctored.so never loaded, so nothing was tested; check that the command "
            "starts, and is a dynamic glibc program");
    read_log(log);
    judge_leftovers();
    baseline_apply();
    if (report.first_run.left_children)
        say("warning: the command left processes running, which were killed; keep it in the "
            "foreground to have them tested");
    if (report.first_run.status)
        say("warning: with nothing planted, the command ended with status %d",
            report.first_run.status);
}

int race_main(int argc, char **argv)
{
    parse(argc, argv);
    run.program = find_reachable(run.command[0]);
    given_start(run.command);
    const char *log = runner_start();
    set_environment(log);
    if (report.dry_run)
        say("%s will run once, with all its effects; nothing is planted", quoted(run.program));
    else
        say("%s will run several times, with all its effects", quoted(run.program));
    watch(log);
    if (!report.dry_run)
        replay_findings(&run, report.guard, max_runs);
    report.runs = run.count;
    return report_print(&report);
}
