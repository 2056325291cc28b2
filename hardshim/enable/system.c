/* Guarding every program, through /etc/ld.so.preload. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/apparmor.h"
#include "hardshim/host/i386.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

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
    const char *snap = *files_matching("{/snap/*/current,/snap/bin/*,/var/lib/snapd/snaps/*.snap}");
    if (snap)
        say("warning: snaps are installed, such as %s: each will print a loader error and run "
            "unguarded; to avoid that, run 'hardshim disable --system' and enable single units",
            quoted(snap));
}

static void warn_of_other_architectures(const char *libraries)
{
    for (char **path = files_matching("/lib*/ld-linux*.so*"); *path; path++) {
        struct program loader;
        bool is_i386_loader = strcmp(basename(*path), basename(I386_LOADER)) == 0;
        if (!program_resolve(*path, &loader) || loader.native ||
            (is_i386_loader && strstr(libraries, "$LIB")))
            continue;
        say("warning: programs that use %s are of another architecture: each will print a loader "
            "error and run unguarded; to avoid that, %senable single units instead",
            quoted(*path), is_i386_loader ? I386_REMEDY " and run this again, or " : "");
    }
}

/* restorecon mends a label that was wrong already. Without SELinux it does nothing. */
static void check_preload_file(void)
{
    struct stat file;
    if (stat(PRELOAD_FILE, &file) != 0)
        return;
    if (!(file.st_mode & S_IROTH))
        say("warning: " PRELOAD_FILE " has mode %04o, so programs of users who cannot read it stay "
            "unguarded; run 'chmod 644 " PRELOAD_FILE "'",
            file.st_mode & ALLPERMS);
    char *output;
    const char *argv[] = {"restorecon", dry_run ? "-vn" : "-v", PRELOAD_FILE, NULL};
    int status = run_tool(argv, NULL, &output);
    if (status == 0 && *output)
        report_change("corrected the SELinux label of " PRELOAD_FILE);
    if (status > 0)
        say("warning: the SELinux label of " PRELOAD_FILE " may keep services from loading the "
            "guards; run 'restorecon -v " PRELOAD_FILE "'");
}

/* The command has shell builtins alone, and leaves only other people's entries in the file. */
static void advise_recovery(void)
{
    const char *others = "";
    for (const char **entry = preload_list_entries(file_read(PRELOAD_FILE)); *entry; entry++)
        if (!names_a_guard(*entry))
            others = format("%s %s", others, shell_word(*entry));
    report("if a guard's file is ever damaged, no dynamic program will start. To recover, type "
           "this in a root shell that is already open:");
    report("    %s%s >|" PRELOAD_FILE, *others ? "printf '%s\\n'" : ":", others);
    report("with no shell open, empty that file from a static busybox, rescue media or the "
           "initramfs (boot with break=bottom); see RECOVERY in hardshim-enable(1)");
}

void enable_system(struct request request)
{
    struct units services = systemd_answers() ? systemd_units("*.service") : (struct units){0};
    const char *hazard = request.guards & RACE_GUARD ? openat2_hazard(services) : NULL;
    struct mode mode = request.mode;
    mode.hardened |= !request.standard && system_mode_read().hardened;
    mode.classic = hazard;
    check_services(services, request.guards);
    apparmor_check_system(request.guards, mode_is_set(mode));
    warn_of_other_architectures(request.libraries);
    warn_of_snaps();

    /* The mode file comes before the preload and goes after it, so that a program which starts in
     * between is refused nothing that neither the old state nor the new would refuse. */
    system_mode_write(mode);
    preload_enable(request.libraries);
    check_preload_file();
    if (!mode_is_set(mode))
        system_mode_remove();

    report("programs are guarded from their next start: restart services, or reboot");
    if (hazard)
        report("the race guard avoids the system call openat2, for which %s", hazard);
    if ((request.guards & RACE_GUARD) && !warn_of_config(mode, true))
        report(mode.audit ? "the race guard now audits%s: it logs, and refuses nothing"
                          : "the race guard now enforces%s",
               mode.hardened ? ", at the hardened level" : "");
    if (mode.hardened && !request.mode.hardened)
        report("the level stays hardened; --standard would lower it");
    advise_recovery();
}
