/* hardshim status: reads the arguments, and decides what kind of thing they name. */
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: hardshim status [--json] [--enforcing] [--require LIST] PID|UNIT|PROGRAM\n"
    "       hardshim status [--json] [--enforcing] [--all]\n\n"
    "Tells whether a process and its descendants, a systemd unit or a program file is guarded.\n"
    "With no argument, shows what is enabled on this machine and checks /etc/hardshim.conf.\n\n"
    "  --json          print one JSON object\n"
    "  --all           also list every running service and set-id program, guarded or not\n"
    "  --enforcing     fail a race guard that only audits, as one that is off always does\n"
    "  --require LIST  the guards that must be there, of raf,raceguard; by default any one\n\n"
    "Digits are a PID, and a name with '/' is a PROGRAM. Any other name is a UNIT if it ends like\n"
    "one or systemd knows it, and otherwise a PROGRAM on PATH.\n\n"
    "Exits 0 if all is guarded and no process under libraf shares a canary, 1 if not, and 2 if it\n"
    "cannot tell.\n";

static struct report parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},      {"require", required_argument, NULL, 'r'},
        {"enforcing", no_argument, NULL, 'e'}, {"all", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},      {0}};
    struct report report = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'r')
            report.required |= parse_guards("--require", optarg);
        report.enforcing |= option == 'e';
        report.all |= option == 'a';
        report.as_json |= option == 'j';
    }
    if (argc - optind > 1)
        die_of_usage("name one process, unit or program at a time");
    if (optind < argc && report.all)
        die_of_usage("--all takes no name");
    if (optind == argc && report.required)
        die_of_usage("--require needs a process, unit or program to judge");
    if (optind < argc && !*argv[optind])
        die_of_usage("the name is empty");
    return report;
}

static void status_of_pid(struct report *report, const char *digits)
{
    long pid = strtol(digits, NULL, 10);
    struct pids family = pid <= INT_MAX ? process_family((pid_t)pid) : (struct pids){0};
    if (!family.count)
        die("there is no process %s; check the number, and that /proc shows it to you", digits);
    report_subject(report, "process", digits);
    status_of_processes(report, family);
}

static void status_of(struct report *report, const char *name)
{
    if (!name[strspn(name, "0123456789")]) {
        status_of_pid(report, name);
    } else if (strchr(name, '/') || !status_of_unit(report, name)) {
        const char *path = program_find(name);
        if (!path)
            die("cannot find %s: %m; name a PID, a systemd unit or a program", quoted(name));
        status_of_program(report, path);
    }
}

int status_main(int argc, char **argv)
{
    struct report report = parse(argc, argv);
    if (optind == argc)
        status_of_machine(&report);
    else
        status_of(&report, argv[optind]);
    if (report.all)
        status_of_all(&report);
    return report_finish(&report);
}
