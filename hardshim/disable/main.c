/* hardshim disable: undoes 'enable'. Package removal runs it, so it must not need the libraries. */
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/systemd/environment.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <string.h>

static const char help[] = "usage: hardshim disable [OPTION...] UNIT...|--system|--all\n\n"
                           "Undoes 'hardshim enable' for systemd services. Restarts nothing.\n\n"
                           "  --system   take the guards out of /etc/ld.so.preload instead\n"
                           "  --all      do that, and disable every unit\n"
                           "  --dry-run  say what would change\n"
                           "  --json     print the result as JSON\n\n"
                           "Exits 0 if it is done, 1 if a step is left to you, 2 on an error.\n";

/* The mode file goes last, or a program that starts in between would go from audit to refusals. */
static bool disable_system(void)
{
    bool was_enabled = preload_disable();
    if (!was_enabled)
        report("not enabled in " PRELOAD_FILE);
    /* Replacing the file has unmounted each service's own list. */
    for (const char **unit = drop_in_units(); was_enabled && *unit; unit++)
        if (drop_in_of(*unit).is_private)
            advise_restart(*unit, "keep its new processes guarded");
    return system_mode_remove();
}

/* `template` may be NULL, for a unit that is no instance. */
static struct drop_in drop_in_of_template(const char *template)
{
    return template ? drop_in_of(template) : (struct drop_in){0};
}

/* The first of `units` is the one that was named. */
static bool disable_unit(struct units units)
{
    bool complete = true, was_enabled = false;
    for (int i = 0; i < units.count; i++) {
        was_enabled |= drop_in_exists(units.items[i].name);
        complete &= drop_in_remove(units.items[i].name);
    }
    const char *name = units.items[0].name, *template = unit_template(name);
    if (was_enabled)
        advise_restart(name, "unload the guards");
    else if (!drop_in_of_template(template).path)
        report("not enabled for %s", name);
    return complete;
}

/* A failed reload is only reported: a broken systemd must not block the package's removal. */
static bool disable_all(void)
{
    bool complete = true;
    preload_disable();
    for (char **directory = files_matching(ADMIN_UNITS "/*.service.d"); *directory; directory++) {
        const char *name = unit_of_path(*directory);
        bool was_enabled = drop_in_exists(name);
        report_about(was_enabled ? name : NULL);
        complete &= drop_in_remove(name);
        if (was_enabled)
            advise_restart(name, "unload the guards");
    }
    drop_ins_apply();
    return system_mode_remove() && complete;
}

/* The named unit, and all that it stands for. A drop-in may have outlived its unit. */
static struct units units_for(const char *argument)
{
    struct units units = {0};
    const char *name = service_name(argument);
    struct unit service = service_find(name);
    if (drop_in_exists(name))
        units_add(&units, (struct unit){name, ""});
    else if (unit_has(service, "LoadState", "not-found"))
        die("there is no unit %s; 'hardshim status' lists what is enabled", name);
    units_add(&units, service);
    struct units parts = service_parts(service);
    for (int i = 0; i < parts.count; i++)
        units_add(&units, parts.items[i]);
    return units;
}

/* The instance's own LD_PRELOAD if that wins over its template's drop-in; or NULL. */
static const char *overriding_preload(struct unit instance, struct drop_in inherited)
{
    return deciding_line(instance, "LD_PRELOAD", drop_in_last_name(inherited)).value;
}

/* Whether an instance gets a guard from its template's drop-in, in spite of its own files. */
static bool inherits_guards(struct unit instance, struct drop_in inherited)
{
    /* Someone else's file of our drop-in's name hides the template's. */
    bool is_hidden = drop_in_exists(instance.name) && !drop_in_of(instance.name).path;
    if (is_hidden && !inherited.has_late_link)
        return false;
    if (inherited.is_private)
        return true;
    const char *preload = overriding_preload(instance, inherited);
    return !unsets_preload(instance) && (!preload || guards_mentioned_in(preload));
}

/* Whether `name` is an instance whose own LD_PRELOAD its template's drop-in would hide. Without its
 * own drop-in it would lose that value and still be guarded, so the drop-in stays. */
static bool needs_own_drop_in(const char *name)
{
    const char *template = unit_template(service_name(name));
    struct drop_in inherited = drop_in_of_template(template);
    if (!inherited.path)
        return false;
    struct unit instance = service_find(service_name(name));
    const char *own = own_assignment(instance, "LD_PRELOAD").value;
    const char *shared = own_assignment(service_find(template), "LD_PRELOAD").value;
    return own && strcmp(own, shared ? shared : "") != 0 && inherits_guards(instance, inherited) &&
           !overriding_preload(instance, inherited);
}

/* Returns false if `name` is an instance that its template keeps enabled. */
static bool check_template(const char *name)
{
    const char *template = unit_template(service_name(name));
    struct drop_in inherited = drop_in_of_template(template);
    if (!inherited.path)
        return true;
    if (!inherits_guards(service_find(service_name(name)), inherited)) {
        report("not enabled for %s: its own files override the drop-in of %s", name, template);
        return true;
    }
    say("%s stays enabled through its template; run 'hardshim disable %s'", name,
        shell_word(template));
    return false;
}

static bool disable_units(char *const *names)
{
    bool complete = true;
    /* One wrong name stops the command before any unit is changed. */
    for (char *const *name = names; *name; name++) {
        report_about(*name);
        units_for(*name);
    }
    for (char *const *name = names; *name; name++) {
        report_about(*name);
        if (!needs_own_drop_in(*name))
            complete &= disable_unit(units_for(*name));
    }
    complete &= drop_ins_apply();
    for (char *const *name = names; *name; name++) {
        report_about(*name);
        complete &= check_template(*name);
    }
    return complete;
}

int disable_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"system", no_argument, NULL, 's'}, {"all", no_argument, NULL, 'a'}, COMMON_OPTIONS};
    bool system = false, all = false;
    for (int option; (option = next_option(argc, argv, known, help)) != -1;) {
        system |= option == 's';
        all |= option == 'a';
    }
    if (system + all + (optind < argc) != 1)
        die_of_usage("give either units, --system or --all");
    begin_changes();
    if (system)
        return disable_system() ? 0 : 1;
    return (all ? disable_all() : disable_units(argv + optind)) ? 0 : 1;
}
