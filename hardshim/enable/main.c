/* hardshim enable: has a service, or every program, load the guards from its next start. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/auditd.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

static const char help[] =
    "usage: hardshim enable [OPTION...] UNIT...\n"
    "       hardshim enable [OPTION...] --system\n\n"
    "Tries the guards, then adds them to systemd services. Restarts nothing.\n\n"
    "  --system      guard every program instead, through /etc/ld.so.preload\n"
    "  --audit       log races, but refuse none; enable again without it to enforce\n"
    "  --hardened    turn on the race guard's stricter rules\n"
    "  --standard    turn them off again\n"
    "  --only GUARD  load just this guard: raf or raceguard\n"
    "  --dry-run     say what would change\n"
    "  --json        print the result as JSON\n\n"
    "Exits 0 if it is done, 1 if a step is left to you, 2 on an error.\n";

int enable_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"only", required_argument, NULL, 'o'}, {"system", no_argument, NULL, 's'},
        {"audit", no_argument, NULL, 'a'},      {"hardened", no_argument, NULL, 'H'},
        {"standard", no_argument, NULL, 'S'},   COMMON_OPTIONS};
    struct request request = {.guards = ALL_GUARDS};
    bool system = false;
    for (int option; (option = next_option(argc, argv, known, help)) != -1;) {
        if (option == 'o')
            request.guards = parse_guards("--only", optarg);
        system |= option == 's';
        request.mode.audit |= option == 'a';
        request.mode.hardened |= option == 'H';
        request.standard |= option == 'S';
    }
    if (system == (optind < argc))
        die_of_usage("give either units or --system");
    if (request.mode.hardened && request.standard)
        die_of_usage("give either --hardened or --standard");
    if (mode_is_set(request.mode) && !(request.guards & RACE_GUARD))
        die_of_usage("--audit and --hardened are for the race guard, which --only leaves out");

    begin_changes();
    request.libraries = try_guards(request.guards);
    const char *gap = request.guards & RACE_GUARD ? auditd_gap() : NULL;
    if (gap)
        say("warning: %s", gap);
    if (!system)
        return enable_units(argv + optind, request) ? 0 : 1;
    enable_system(request);
    return 0;
}
