#include "hardshim/host/systemd/service.h"

#include "hardshim/host/systemd/syntax.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#define NAME_LIMIT 253 /* so that NAME.d is a possible file name */
#define USUAL_DIRECTORIES "{/etc,/run,/usr/local/lib,/lib,/usr/lib}/systemd/system/"

bool reload_systemd(void)
{
    if (dry_run || !systemd_is_running() ||
        run_tool((const char *[]){"systemctl", "daemon-reload", NULL}, NULL, NULL) == 0)
        return true;
    say("systemd has not read its units again; run 'systemctl daemon-reload'");
    return false;
}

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

/* Adds the matching files of the usual directories, from the highest priority down. */
static void find_files(const char *pattern, glob_t *files)
{
    glob(format(USUAL_DIRECTORIES "%s", pattern),
         GLOB_BRACE | GLOB_NOESCAPE | (files->gl_pathc ? GLOB_APPEND : 0), NULL, files);
}

static const char *unit_file(const char *name)
{
    glob_t files = {0};
    find_files(name, &files);
    if (unit_template(name))
        find_files(unit_template(name), &files);
    char *path = files.gl_pathc ? realpath(files.gl_pathv[0], NULL) : NULL;
    globfree(&files);
    return path ? keep(path) : "";
}

/* Drop-ins apply in the order of their file names, and the first of each name hides the rest. */
static const char *drop_in_paths(const char *name)
{
    glob_t files = {0};
    const char *template = unit_template(name), *list = "", *last = "";
    const char *names = format("%s,%s", name, template ? template : name);
    for (int length = (int)strcspn(name, "@"); length > 1; length--)
        if (name[length - 1] == '-') /* "a-b.service" also takes those of "a-.service" */
            names = format("%s,%.*s.service", names, length, name);
    find_files(format("{%s}.d/*.conf", names), &files);
    find_files("service.d/*.conf", &files);
    for (;;) {
        const char *next = NULL;
        for (size_t i = 0; i < files.gl_pathc; i++) {
            const char *file = basename(files.gl_pathv[i]);
            if (strcmp(file, last) > 0 && (!next || strcmp(file, basename(next)) < 0))
                next = files.gl_pathv[i];
        }
        if (!next)
            break;
        list = format("%s %s", list, next);
        last = basename(next);
    }
    globfree(&files);
    return list;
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

static struct units instances_of(const char *template)
{
    if (systemd_answers())
        return systemd_instances(template);
    struct units instances = {0};
    glob_t files = {0};
    find_files(format("%s{,.d}", unit_instance(template, "?*")), &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        units_add(&instances, find_without_systemd(unit_of_path(files.gl_pathv[i])));
    globfree(&files);
    return instances;
}

struct units service_with_instances(struct units services)
{
    for (int i = 0; i < services.count; i++) {
        if (!unit_is_template(services.items[i].name))
            continue;
        struct units instances = instances_of(services.items[i].name);
        for (int j = 0; j < instances.count; j++)
            if (!unit_has(instances.items[j], "LoadState", "masked"))
                units_add(&services, instances.items[j]);
    }
    return services;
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
    return parts;
}

const char **service_files(struct unit service)
{
    const char **drop_ins = unit_list(service, "DropInPaths");
    size_t count = 0;
    while (drop_ins[count])
        count++;
    const char **files = keep(calloc(count + 2, sizeof *files));
    files[0] = unit_property(service, "FragmentPath");
    memcpy(files + 1, drop_ins, count * sizeof *files);
    return files;
}
