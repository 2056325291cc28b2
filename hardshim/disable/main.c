/* hardshim disable: undoes 'enable'. Package removal runs it, so it must not need the libraries. */
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] = "usage: hardshim disable [--dry-run] UNIT...|--system|--all\n\n"
                           "Undoes 'hardshim enable' for a systemd service. Restarts nothing.\n\n"
                           "  --system   take the guards out of /etc/ld.so.preload instead\n"
                           "  --all      do that, and disable every unit\n"
                           "  --dry-run  say what would change\n\n"
                           "Exits 0 if it is done, 1 if a step is left to you, 2 on an error.\n";

struct options {
    bool system, all;
};

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {{"system", no_argument, NULL, 's'},
                                          {"all", no_argument, NULL, 'a'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        options.system |= option == 's';
        options.all |= option == 'a';
        dry_run |= option == 'n';
    }
    if (options.system + options.all + (optind < argc) != 1)
        die_of_usage("give either units, --system or --all");
    return options;
}

/* A failed reload is only reported: a broken systemd must not block the package's removal. */
static bool disable_all(void)
{
    preload_disable();
    bool complete = drop_in_disable_all();
    reload_systemd();
    return system_mode_remove() && complete;
}

static bool disable_units(char **arguments)
{
    bool complete = true;
    /* One wrong name stops the command before any unit is changed. */
    for (char **argument = arguments; *argument; argument++)
        drop_in_holder(*argument);
    for (char **argument = arguments; *argument; argument++)
        complete &= drop_in_disable(drop_in_holder(*argument));
    return reload_systemd() && complete;
}

int disable_main(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    begin_changes();
    if (!options.system) {
        bool complete = options.all ? disable_all() : disable_units(argv + optind);
        return complete ? 0 : 1;
    }
    if (!preload_disable())
        report("not enabled in /etc/ld.so.preload");
    /* Last, or a program that starts in between would go from an audit to refusals. */
    return system_mode_remove() ? 0 : 1;
}
