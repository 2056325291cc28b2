/* hardshim status: reads the arguments, and decides what kind of thing they name. */
#include "hardshim/status/status.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: hardshim status [--json] [--enforcing] [--require LIST] PID|UNIT|PROGRAM\n"
    "       hardshim status [--json] [--enforcing] [--all]\n"
    "       hardshim status [--json] [--enforcing] --config FILE\n\n"
    "Tells whether a process and its descendants, a systemd unit or a program file is guarded.\n"
    "With no argument, shows what is enabled on this machine and checks its config files.\n\n"
    "  --all           also list every service and set-id program, and what to restart\n"
    "  --enforcing     fail unless the guards are there and every rule refuses\n"
    "  --config FILE   check a config file before it is installed\n"
    "  --require LIST  the guards that must be there, of raf,raceguard\n"
    "  --json          print one JSON object\n\n"
    "Digits are a PID, and a name with '/' is a PROGRAM. Any other name is a UNIT if it ends like\n"
    "one or systemd knows it, and otherwise a PROGRAM on PATH.\n\n"
    "Exits 0 if everything passes, 1 if something fails, and 2 if it cannot tell.\n";

/* Returns the argument of --config, or NULL. */
static const char *parse(int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"require", required_argument, NULL, 'r'},
                                          {"enforcing", no_argument, NULL, 'e'},
                                          {"all", no_argument, NULL, 'a'},
                                          {"config", required_argument, NULL, 'c'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *config_file = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'r')
            status_options.required |= parse_guards("--require", optarg);
        if (option == 'c' && config_file)
            die_of_usage("--config checks one file at a time");
        if (option == 'c')
            config_file = optarg;
        status_options.enforcing |= option == 'e';
        status_options.all |= option == 'a';
        status_options.json |= option == 'j';
    }
    if (config_file && (optind < argc || status_options.all))
        die_of_usage("--config checks one file, and nothing else");
    if (argc - optind > 1)
        die_of_usage("name one process, unit or program at a time");
    if (optind < argc && status_options.all)
        die_of_usage("--all takes no name");
    if (optind == argc && status_options.required)
        die_of_usage("--require needs a process, unit or program to judge");
    if (optind < argc && !*argv[optind])
        die_of_usage("the name is empty");
    return config_file;
}

/* A unit that is not running gives way to a program of its name, if the unit is masked, as Debian's
 * sudo.service is, or if the program is wrapped. */
static bool means_unit(struct unit unit, const char *path)
{
    struct program program;
    if (!unit_has(unit, "ControlGroup", ""))
        return true;
    if (unit_has(unit, "LoadState", "not-found"))
        return false;
    bool is_wrapped = path && program_resolve(path, &program) && program.needed_guards;
    return !path || (!unit_has(unit, "LoadState", "masked") && !is_wrapped);
}

static void status_of_name(const char *name)
{
    bool is_path = strchr(name, '/');
    bool ends_like_unit =
        !is_path && fnmatch("*.@(service|scope|slice|socket)", name, FNM_EXTMATCH) == 0;
    const char *program = ends_like_unit ? NULL : program_find(name);
    const char *failure = format("%m");
    if (ends_like_unit || (!is_path && systemd_is_running())) {
        struct unit unit = systemd_unit(name);
        if (means_unit(unit, program)) {
            status_of_unit(unit);
            return;
        }
    }
    if (ends_like_unit)
        die("systemd has no unit %s; see 'systemctl list-units'", quoted(name));
    if (!program)
        die("cannot find %s: %s; name a PID, a systemd unit or a program", quoted(name), failure);
    status_of_program(program);
}

int status_main(int argc, char **argv)
{
    const char *config_file = parse(argc, argv);
    const char *name = argv[optind];
    if (config_file)
        status_of_config_file(config_file);
    else if (!name)
        status_of_machine();
    else if (!name[strspn(name, "0123456789")])
        status_of_process(name);
    else
        status_of_name(name);
    return report_end();
}
