/* hardshim enable: has a service, or every program, load the guards from its next start. */
#include "hardshim/enable/confinement.h"
#include "hardshim/enable/overrides.h"
#include "hardshim/enable/trial.h"
#include "hardshim/host/apparmor.h"
#include "hardshim/host/auditd.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "usage: hardshim enable [OPTION...] UNIT...\n"
    "       hardshim enable [OPTION...] --system\n\n"
    "Tries the guards, then adds them to a systemd service. Restarts nothing.\n\n"
    "  --system      guard every program instead, through /etc/ld.so.preload\n"
    "  --audit       log races, but refuse none; enable again without it to enforce\n"
    "  --hardened    turn on the race guard's stricter rules\n"
    "  --only GUARD  load just this guard: raf or raceguard\n"
    "  --dry-run     say what would change\n\n"
    "Exits 0 if it is done, 1 if systemd could not be reloaded, 2 on an error.\n";

struct options {
    unsigned guards;
    bool system;
    struct mode mode;
};

static bool has_race_guard(struct options options)
{
    return options.guards & 1U << LIBRARY_RACEGUARD;
}

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {{"only", required_argument, NULL, 'o'},
                                          {"system", no_argument, NULL, 's'},
                                          {"audit", no_argument, NULL, 'a'},
                                          {"hardened", no_argument, NULL, 'H'},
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
        options.mode.audit |= option == 'a';
        options.mode.hardened |= option == 'H';
        dry_run |= option == 'n';
    }
    if (options.system == (optind < argc))
        die_of_usage("give either units or --system");
    if (mode_is_set(options.mode) && !has_race_guard(options))
        die_of_usage("--audit and --hardened are for the race guard, which --only leaves out");
    return options;
}

static void report_mode(struct mode mode)
{
    const char *level = mode.hardened ? ", at the hardened level" : "";
    if (mode.audit)
        report("the race guard now audits%s: it logs, and refuses nothing", level);
    else
        report("the race guard now enforces%s", level);
}

/* The mode file comes before the preload and goes after it, so that a program which starts in
 * between is refused nothing that neither the old state nor the new would refuse. */
static void enable_system(struct options options, const char *libraries)
{
    system_mode_write(options.mode);
    preload_enable(libraries);
    if (!mode_is_set(options.mode))
        system_mode_remove();
    if (has_race_guard(options) && !overrides_of_system(options.mode))
        report_mode(options.mode);
    preload_advise_recovery();
}

int enable_main(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    begin_changes();
    /* One wrong unit stops the command before any unit is changed. */
    for (int i = optind; i < argc; i++)
        confinement_check(drop_in_target(argv[i]), options.guards);
    const char *libraries = try_guards(options.guards);
    const char *gap = has_race_guard(options) ? auditd_gap() : NULL;
    if (gap)
        say("warning: %s", gap);
    if (options.system) {
        apparmor_check_system(options.guards, mode_is_set(options.mode));
        enable_system(options, libraries);
        return 0;
    }
    for (int i = optind; i < argc; i++)
        apparmor_check_unit(drop_in_target(argv[i]), options.guards);
    for (int i = optind; i < argc; i++)
        drop_in_enable(drop_in_target(argv[i]), libraries, options.mode);
    if (has_race_guard(options))
        overrides_of_units(options.mode);
    /* Even if nothing changed: an earlier run may have been killed just before this. */
    return reload_systemd() ? 0 : 1;
}
