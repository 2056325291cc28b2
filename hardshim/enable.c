/* hardshim enable: has a service, or every program, load the guards from its next start. */
#include "hardshim/cli.h"
#include "hardshim/enable/drop_in.h"
#include "hardshim/enable/files.h"
#include "hardshim/enable/preload.h"
#include "hardshim/enable/trial.h"
#include "hardshim/libraries.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "usage: hardshim enable [--only raf|raceguard] [--dry-run] UNIT...\n"
    "       hardshim enable [--only raf|raceguard] [--dry-run] --system\n\n"
    "Tries the guards, then adds them to a systemd service. Restarts nothing.\n\n"
    "  --system      guard every program instead, through /etc/ld.so.preload\n"
    "  --only GUARD  load just this guard\n"
    "  --dry-run     say what would change\n\n"
    "Exits 0 if it is done, 1 if systemd could not be reloaded, 2 on an error.\n";

struct options {
    unsigned guards;
    bool system;
};

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {{"only", required_argument, NULL, 'o'},
                                          {"system", no_argument, NULL, 's'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {.guards = ALL_GUARDS};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'o')
            options.guards = parse_guards("--only", optarg);
        options.system |= option == 's';
        dry_run |= option == 'n';
    }
    if (options.system == (optind < argc))
        die_of_usage("give either units or --system");
    return options;
}

int enable_main(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    begin_changes();
    /* One wrong name stops the command before any unit is changed. */
    for (int i = optind; i < argc; i++)
        drop_in_target(argv[i]);
    const char *libraries = try_guards(options.guards);
    if (options.system) {
        preload_enable(libraries);
        preload_advise_recovery();
        return 0;
    }
    for (int i = optind; i < argc; i++)
        drop_in_enable(drop_in_target(argv[i]), libraries, (struct mode){0});
    /* Even if nothing changed: an earlier run may have been killed just before this. */
    return reload_systemd() ? 0 : 1;
}
