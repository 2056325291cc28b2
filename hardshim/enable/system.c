/* Guarding every program, through /etc/ld.so.preload. */
#include "hardshim/enable/confinement.h"
#include "hardshim/enable/overrides.h"
#include "hardshim/enable/request.h"
#include "hardshim/host/apparmor.h"
#include "hardshim/host/i386.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <string.h>

/* Why a service would be killed for the race guard's openat2, or NULL. systemd's groups of system
 * calls, such as @system-service, have that call only from version 246. */
static const char *openat2_hazard(struct units services)
{
    char *calls;
    const char *argv[] = {"systemd-analyze", "syscall-filter", "@file-system", NULL};
    if (run_tool(argv, NULL, &calls) == 0 && strstr(calls, "openat") && !strstr(calls, "openat2"))
        return "this version of systemd would kill filtered services";
    for (int i = 0; i < services.count; i++)
        if (is_killed_for_openat2(services.items[i]))
            return format("systemd would kill %s", services.items[i].name);
    return NULL;
}

/* A static program loads no guard, whatever its filter. */
static void check_services(struct units services, unsigned guards)
{
    for (int i = 0; i < services.count; i++) {
        struct program program;
        const char *path = program_find(unit_command(services.items[i]));
        if (path && !(program_resolve(path, &program) && program.kind == PROGRAM_STATIC))
            check_system_calls(services.items[i], guards, false);
    }
}

/* A snap sees this machine's /etc, but the /usr of its base snap. */
static void warn_of_snaps(void)
{
    glob_t found = {0};
    if (glob("{/snap/*/current,/snap/bin/*,/var/lib/snapd/snaps/*.snap}", GLOB_BRACE, NULL,
             &found) == 0)
        say("warning: snaps are installed, such as %s: each will print a loader error and run "
            "unguarded; to avoid that, run 'hardshim disable --system' and enable single units",
            quoted(found.gl_pathv[0]));
    globfree(&found);
}

static void warn_of_other_architectures(const char *libraries)
{
    bool serves_i386 = strstr(libraries, "$LIB");
    glob_t loaders = {0};
    glob("/lib*/ld-linux*.so*", 0, NULL, &loaders);
    for (size_t i = 0; i < loaders.gl_pathc; i++) {
        const char *path = loaders.gl_pathv[i], *remedy = "enable single units instead";
        struct program loader;
        if (!program_resolve(path, &loader) || loader.native)
            continue;
        if (strcmp(basename(path), basename(I386_LOADER)) == 0) {
            if (serves_i386)
                continue;
            remedy = I386_REMEDY " and run this again, or enable single units instead";
        }
        say("warning: programs that use %s are of another architecture: each will print a loader "
            "error and run unguarded; to avoid that, %s",
            quoted(path), remedy);
    }
    globfree(&loaders);
}

static void report_mode(struct mode mode)
{
    const char *level = mode.hardened ? ", at the hardened level" : "";
    if (mode.audit)
        report("the race guard now audits%s: it logs, and refuses nothing", level);
    else
        report("the race guard now enforces%s", level);
}

void enable_system(struct request request, const char *libraries)
{
    struct units services = systemd_answers() ? systemd_units("*.service") : (struct units){0};
    const char *hazard = has_race_guard(request) ? openat2_hazard(services) : NULL;
    struct mode mode = request.mode;
    mode.hardened |= !request.standard && system_mode_read().hardened;
    mode.classic = hazard;
    check_services(services, request.guards);
    apparmor_check_system(request.guards, mode_is_set(mode));
    warn_of_other_architectures(libraries);
    warn_of_snaps();

    /* The mode file comes before the preload and goes after it, so that a program which starts in
     * between is refused nothing that neither the old state nor the new would refuse. */
    system_mode_write(mode);
    preload_enable(libraries);
    if (!mode_is_set(mode))
        system_mode_remove();

    if (hazard)
        report("the race guard avoids the system call openat2, for which %s", hazard);
    if (has_race_guard(request) && !warn_of_config(mode, true))
        report_mode(mode);
    if (mode.hardened && !request.mode.hardened)
        report("the level stays hardened; --standard would lower it");
    preload_advise_recovery();
}
