/* Guarding services, through drop-ins. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/apparmor.h"
#include "hardshim/host/guard_calls.h"
#include "hardshim/host/systemd/environment.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* The work for one name on the command line. */
struct job {
    struct unit named;
    struct units units; /* all that it stands for, each template before its instances */
};

static struct job checked_job(const char *argument, unsigned guards)
{
    struct job job = {.named = service_find(service_name(argument))};
    const char *name = job.named.name;
    if (unit_has(job.named, "LoadState", "not-found"))
        die("there is no unit %s; see 'systemctl list-unit-files --type=service'", name);
    if (unit_has(job.named, "LoadState", "masked"))
        die("%s is masked; run 'systemctl unmask %s' first", name, shell_word(name));
    job.units = service_parts(job.named);
    for (int i = 0; i < job.units.count; i++) {
        drop_in_require_replaceable(job.units.items[i].name);
        check_system_calls(job.units.items[i], guards, guard_uses_calls_of("5.6"));
        check_sandbox(job.units.items[i], guards);
        apparmor_check_unit(job.units.items[i], guards);
    }
    if (unit_is_umbrella(job.named) && strcmp(job.units.items[0].name, name) == 0)
        say("warning: %s runs no program, and no service is part of it; name the one that does "
            "the work",
            name);
    if (!systemd_answers())
        say("warning: systemd is not running, so the sandbox, environment files, aliases "
            "and parts of %s were not checked; repeat this command once it runs",
            name);
    return job;
}

/* Whether its start script drops LD_PRELOAD, so that it needs a private preload list. */
static bool clears_environment(struct unit service)
{
    return fnmatch("@(pg_ctlcluster|postmulti|postfix)", basename(unit_command(service)),
                   FNM_EXTMATCH) == 0;
}

/* Not where mounts are forbidden, as the service would then not start. Nor under SELinux, where it
 * could not read the files. */
static bool can_mount_private_list(void)
{
    char *output;
    const char *argv[] = {"unshare", "--mount", "mount", "--bind", "/etc", "/etc", NULL};
    return systemd_answers() && access("/sys/fs/selinux/enforce", F_OK) != 0 &&
           (geteuid() != 0 || run_tool(argv, NULL, &output) == 0);
}

/* An instance shares its template's drop-in, unless it has a preload or a drop-in of its own. */
static bool is_served_by_template(struct job job, struct unit unit)
{
    const char *template = unit_template(unit.name);
    for (int i = 0; template && !drop_in_exists(unit.name) && i < job.units.count; i++) {
        struct unit other = job.units.items[i];
        if (strcmp(other.name, template) == 0)
            return strcmp(own_preload(unit), own_preload(other)) == 0 &&
                   clears_environment(unit) == clears_environment(other) &&
                   (!sets_preload_after_us(unit) || sets_preload_after_us(other));
    }
    return false;
}

/* Returns false if a server will run unguarded all the same. */
static bool write_drop_ins(struct job job, struct request request)
{
    bool changed = false, reaches_all = true;
    for (int i = 0; i < job.units.count; i++) {
        struct unit unit = job.units.items[i];
        const char *template = unit_template(unit.name);
        struct drop_in wanted = {.guards = request.guards, .mode = request.mode};
        wanted.mode.hardened |= !request.standard && (drop_in_of(unit.name).mode.hardened ||
                                                      drop_in_of(job.named.name).mode.hardened);
        wanted.has_late_link =
            sets_preload_after_us(unit) || (template && drop_in_of(template).has_late_link);
        if (!is_served_by_template(job, unit)) {
            wanted.is_private = clears_environment(unit) && can_mount_private_list();
            changed |= drop_in_write(unit.name, wanted, own_preload(unit), request.libraries);
            reaches_all &= wanted.is_private || !clears_environment(unit);
            if (wanted.mode.hardened && !request.mode.hardened)
                report("%s stays at the hardened level; --standard would lower it", unit.name);
        }
        warn_of_overriding_lines(unit, wanted);
    }
    const char *children = reaches_all ? NULL : "servers";
    if (!clears_environment(job.units.items[0]))
        children = launcher_children(job.named.name);
    if (children)
        say("warning: the %s of %s get a fresh environment and lose the preload; only "
            "'hardshim enable --system' covers them",
            children, job.named.name);
    /* A drop-in on the umbrella itself guards nothing. */
    if (strcmp(job.units.items[0].name, job.named.name) != 0)
        drop_in_remove(job.named.name);
    advise_restart(job.named.name, changed ? "load the guards" : "be sure that it has the guards");
    return reaches_all || !systemd_answers();
}

/* Whether systemd, having read the drop-ins, agrees that each unit preloads the guards. */
static bool confirm(struct job job, unsigned guards)
{
    bool agrees = true;
    for (int i = 0; i < job.units.count; i++) {
        const char *name = job.units.items[i].name;
        const char *preload = unit_variable(systemd_unit(name), "LD_PRELOAD");
        const char *missing = guards_missing_from(preload, guards);
        if (*missing)
            say("%s will not load%s, as another file overrides ours; find it with 'systemctl cat "
                "%s'",
                name, missing, shell_word(name));
        agrees &= !*missing;
    }
    return agrees;
}

bool enable_units(char *const *names, struct request request)
{
    bool complete = true;
    int count = 0;
    while (names[count])
        count++;
    struct job *jobs = keep(calloc((size_t)count + 1, sizeof *jobs));
    systemd_reload(); /* or it would answer from files that have changed since */
    for (int i = 0; i < count; i++) {
        report_about(names[i]);
        jobs[i] = checked_job(names[i], request.guards);
    }
    for (int i = 0; i < count; i++) {
        report_about(names[i]);
        complete &= write_drop_ins(jobs[i], request);
    }
    bool is_reloaded = drop_ins_apply();
    if (request.guards & RACE_GUARD)
        warn_of_config(request.mode, false);
    if (!is_reloaded)
        return false;
    for (int i = 0; i < count && !dry_run && systemd_answers(); i++) {
        report_about(names[i]);
        complete &= confirm(jobs[i], request.guards);
    }
    return complete;
}
