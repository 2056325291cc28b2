/* Guarding services, through drop-ins. */
#include "hardshim/enable/confinement.h"
#include "hardshim/enable/overrides.h"
#include "hardshim/enable/request.h"
#include "hardshim/enable/variables.h"
#include "hardshim/host/apparmor.h"
#include "hardshim/host/guard_calls.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/systemd/launchers.h"
#include "hardshim/host/systemd/private_preload.h"
#include "hardshim/host/systemd/service.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <string.h>

/* The work for one name on the command line. */
struct job {
    struct unit named;
    struct units units; /* all that it stands for, each template before its instances */
};

static struct job job_for(const char *argument)
{
    struct job job = {.named = service_find(service_name(argument))};
    const char *name = job.named.name;
    if (unit_has(job.named, "LoadState", "not-found"))
        die("there is no unit %s; see 'systemctl list-unit-files --type=service'", name);
    if (unit_has(job.named, "LoadState", "masked"))
        die("%s is masked; run 'systemctl unmask %s' first", name, shell_word(name));
    job.units = service_with_instances(service_parts(job.named));
    return job;
}

static void check(struct job job, unsigned guards)
{
    for (int i = 0; i < job.units.count; i++) {
        drop_in_require_replaceable(job.units.items[i].name);
        check_system_calls(job.units.items[i], guards, guard_uses_calls_of("5.6"));
        check_sandbox(job.units.items[i], guards);
        apparmor_check_unit(job.units.items[i], guards);
    }
    const char *name = job.named.name;
    if (unit_is_umbrella(job.named) && strcmp(job.units.items[0].name, name) == 0)
        say("warning: %s runs no program, and no service is part of it; name the one that does "
            "the work",
            name);
    if (!systemd_answers())
        say("warning: systemd is not running, so the sandbox, environment files, aliases "
            "and parts of %s were not checked; repeat this command once it runs",
            name);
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
static bool write_drop_ins(struct job job, struct request request, const char *libraries)
{
    bool changed = false, reaches_all = true;
    for (int i = 0; i < job.units.count; i++) {
        struct unit unit = job.units.items[i];
        const char *template = unit_template(unit.name);
        struct mode mode = request.mode;
        mode.hardened |= !request.standard && (drop_in_of(unit.name).mode.hardened ||
                                               drop_in_of(job.named.name).mode.hardened);
        bool late = sets_preload_after_us(unit) || (template && drop_in_has_late_link(template));
        if (!is_served_by_template(job, unit)) {
            bool is_private = clears_environment(unit) && private_preload_is_possible();
            changed |=
                drop_in_write(unit.name, own_preload(unit), libraries, mode, late, is_private);
            reaches_all &= is_private || !clears_environment(unit);
            if (mode.hardened && !request.mode.hardened)
                report("%s stays at the hardened level; --standard would lower it", unit.name);
        }
        warn_of_overriding_lines(unit, request.guards, mode, late);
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
        for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
            if (!(guards & 1U << guard) || (preload && strstr(preload, library_file_name(guard))))
                continue;
            say("%s will not load %s, as another file overrides ours; find it with 'systemctl "
                "cat %s'",
                name, library_file_name(guard), shell_word(name));
            agrees = false;
        }
    }
    return agrees;
}

bool enable_units(char *const *names, struct request request, const char *libraries)
{
    bool complete = true;
    int count = 0;
    while (names[count])
        count++;
    struct job *jobs = keep(calloc((size_t)count + 1, sizeof *jobs));
    reload_systemd(); /* or it would answer from files that have changed since */
    for (int i = 0; i < count; i++) {
        report_about(names[i]);
        jobs[i] = job_for(names[i]);
        check(jobs[i], request.guards);
    }
    for (int i = 0; i < count; i++) {
        report_about(names[i]);
        complete &= write_drop_ins(jobs[i], request, libraries);
    }
    report_about(NULL);
    private_preload_clean_up();
    if (has_race_guard(request))
        warn_of_config(request.mode, false);
    /* Even if nothing changed: an earlier run may have been killed just before this. */
    if (!reload_systemd())
        return false;
    for (int i = 0; i < count && !dry_run && systemd_answers(); i++) {
        report_about(names[i]);
        complete &= confirm(jobs[i], request.guards);
    }
    return complete;
}
