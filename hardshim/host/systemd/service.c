/* The services that a name stands for, with or without a running systemd. */
#include "hardshim/host/systemd/syntax.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fnmatch.h>
#include <string.h>

#define NAME_LIMIT 253 /* so that NAME.d is a possible file name */

const char *service_name(const char *argument)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\\@";
    if (fnmatch("*.@(socket|timer|target|path|mount|automount|swap|slice|scope|device)", argument,
                FNM_EXTMATCH) == 0)
        die("%s is not a service; name the service that it starts", quoted(argument));
    const char *name = argument;
    if (fnmatch("*.service", argument, 0) != 0)
        name = format("%s.service", argument);
    if (name[strspn(name, allowed)] || strchr("@.", *name) || strlen(name) > NAME_LIMIT)
        die("%s is not a unit name; see 'systemctl list-unit-files --type=service'",
            quoted(argument));
    return name;
}

/* A glob for the files of these names in systemd's directories, from the highest priority down. */
static const char *in_unit_path(const char *names)
{
    if (!systemd_answers())
        return format("{/etc,/run,/usr/local/lib,/lib,/usr/lib}/systemd/system/{%s}", names);
    char *directories = format("%s", unit_property(systemd_manager(), "UnitPath"));
    for (char *space; (space = strchr(directories, ' '));)
        *space = ',';
    return format("{%s}/{%s}", directories, names);
}

static const char *unit_file(const char *name)
{
    const char *file = *files_matching(in_unit_path(name));
    if (!file && unit_template(name))
        file = *files_matching(in_unit_path(unit_template(name)));
    char *path = file ? realpath(file, NULL) : NULL;
    return path ? keep(path) : "";
}

/* Drop-ins apply in the order of their file names, and the first of each name hides the rest. */
static const char *drop_in_paths(const char *name)
{
    const char *template = unit_template(name), *list = "";
    const char *names = format("%s,%s", name, template ? template : name);
    for (int length = (int)strcspn(name, "@"); length > 1; length--)
        if (name[length - 1] == '-') /* "a-b.service" also takes those of "a-.service" */
            names = format("%s,%.*s.service", names, length, name);
    char **files =
        files_matching(format("{%s,%s}.d/*.conf", in_unit_path(names), in_unit_path("service")));
    for (const char *last = "", *next = NULL;; last = basename(next), next = NULL) {
        for (char **file = files; *file; file++)
            if (strcmp(basename(*file), last) > 0 &&
                (!next || strcmp(basename(*file), basename(next)) < 0))
                next = *file;
        if (!next)
            return list;
        list = format("%s %s", list, next);
    }
}

static struct unit find_without_systemd(const char *name)
{
    const char *path = unit_file(name), *real = basename(path), *instance = strchr(name, '@');
    if (!*path || strcmp(path, "/dev/null") == 0)
        return (struct unit){name, *path ? "\nLoadState=masked" : "\nLoadState=not-found"};
    if (instance && unit_is_template(real) && *unit_file(real))
        name = format("%.*s%s", (int)strcspn(real, "@"), real, instance);
    else if (fnmatch("*.service", real, 0) == 0 && *unit_file(real))
        name = real;
    const char *properties = format("\nFragmentPath=%s\nDropInPaths=%s", path, drop_in_paths(name));
    static const char *const keys[] = {"Type", "PartOf", "AppArmorProfile", NULL};
    for (const char *const *key = keys; *key; key++)
        for (struct assignment *line = assignments_in(path, *key); line->value; line++)
            properties = format("%s\n%s=%s", properties, *key, line->value);
    for (struct assignment *line = assignments_in(path, "ExecStart"); line->value; line++) {
        const char *command = line->value + strspn(line->value, "@-:+!");
        properties = format("%s\nExecStart={ path=%.*s ; }", properties,
                            (int)strcspn(command, " \t"), command);
    }
    return (struct unit){name, properties};
}

struct unit service_find(const char *name)
{
    return systemd_answers() ? systemd_unit(name) : find_without_systemd(name);
}

/* Those that are loaded or have files of their own. */
static struct units instances_of(const char *template)
{
    const char *pattern = unit_instance(template, "?*");
    struct units instances = systemd_answers() ? systemd_units(pattern) : (struct units){0};
    for (char **file = files_matching(format("%s{,.d}", in_unit_path(pattern))); *file; file++)
        units_add(&instances, service_find(unit_of_path(*file)));
    return instances;
}

bool unit_is_umbrella(struct unit unit)
{
    return unit_has(unit, "Type", "oneshot") && !strchr(unit_property(unit, "ExecStart"), '\n') &&
           fnmatch("?(?(?(/usr)/bin/)true)", unit_command(unit), FNM_EXTMATCH) == 0;
}

struct units unit_workers(struct unit unit)
{
    if (unit_is_template(unit.name))
        return instances_of(unit.name);
    struct units workers = {0};
    /* ConsistsOf lists the loaded units that say PartOf= this one. */
    for (const char **part = unit_list(unit, "ConsistsOf"); unit_is_umbrella(unit) && *part; part++)
        if (fnmatch("*.service", *part, 0) == 0)
            units_add(&workers, systemd_unit(*part));
    if (!workers.count)
        units_add(&workers, unit);
    return workers;
}

static bool is_part_of(struct unit part, struct unit umbrella)
{
    for (const char **name = unit_list(part, "PartOf"); *name; name++)
        if (strcmp(*name, umbrella.name) == 0)
            return true;
    return false;
}

struct units service_parts(struct unit service)
{
    struct units parts = {0};
    if (unit_is_umbrella(service) && !strchr(service.name, '@')) {
        /* systemd knows only of loaded parts, and there may be no instance yet. */
        int stem = (int)(strlen(service.name) - strlen(".service"));
        struct unit namesake = service_find(format("%.*s@.service", stem, service.name));
        if (is_part_of(namesake, service))
            units_add(&parts, namesake);
    }
    struct units workers = unit_is_template(service.name) ? parts : unit_workers(service);
    for (int i = 0; i < workers.count; i++) {
        struct unit worker = workers.items[i];
        const char *template = unit_template(worker.name);
        if (template && is_part_of(service_find(template), service))
            worker = service_find(template);
        if (strcmp(worker.name, service.name) != 0)
            units_add(&parts, worker);
    }
    if (!parts.count)
        units_add(&parts, service);
    for (int i = 0; i < parts.count; i++) {
        if (!unit_is_template(parts.items[i].name))
            continue;
        struct units instances = instances_of(parts.items[i].name);
        for (int j = 0; j < instances.count; j++)
            if (!unit_has(instances.items[j], "LoadState", "masked"))
                units_add(&parts, instances.items[j]);
    }
    return parts;
}
