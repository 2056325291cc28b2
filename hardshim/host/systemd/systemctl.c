#include "hardshim/host/systemd/systemctl.h"

#include "hardshim/host/systemd/syntax.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

bool systemd_is_running(void)
{
    return access("/run/systemd/system", F_OK) == 0;
}

bool unit_is_template(const char *name)
{
    return fnmatch("*@.service", name, 0) == 0;
}

const char *unit_template(const char *name)
{
    const char *at = strchr(name, '@');
    if (!at || unit_is_template(name))
        return NULL;
    return format("%.*s@.service", (int)(at - name), name);
}

static const char *instance_of(const char *template, const char *instance)
{
    return format("%.*s@%s.service", (int)strcspn(template, "@"), template, instance);
}

const char *unit_property(struct unit unit, const char *key)
{
    const char *start = format("\n%s=", key), *values = "";
    for (const char *at = unit.properties; (at = strstr(at, start));) {
        at += strlen(start);
        values = format("%s%s%.*s", values, *values ? "\n" : "", (int)strcspn(at, "\n"), at);
    }
    return values;
}

bool unit_has(struct unit unit, const char *key, const char *value)
{
    return strcmp(unit_property(unit, key), value) == 0;
}

const char **unit_list(struct unit unit, const char *key)
{
    char *rest = format("%s", unit_property(unit, key));
    const char **words = keep(calloc(strlen(rest) / 2 + 2, sizeof *words));
    for (const char **word = words; (*word = next_word(&rest));)
        word++;
    return words;
}

const char *unit_variable(struct unit unit, const char *variable)
{
    const char *start = format("%s=", variable), *value = NULL;
    for (const char **word = unit_list(unit, "Environment"); *word; word++)
        if (strncmp(*word, start, strlen(start)) == 0)
            value = *word + strlen(start);
    return value;
}

void units_add(struct units *units, struct unit unit)
{
    for (int i = 0; i < units->count; i++)
        if (strcmp(units->items[i].name, unit.name) == 0)
            return;
    size_t count = (size_t)units->count++;
    if ((count & (count - 1)) == 0) { /* full at every power of two */
        struct unit *larger = keep(calloc(2 * count + 1, sizeof unit));
        units->items = count ? memcpy(larger, units->items, count * sizeof unit) : larger;
    }
    units->items[count] = unit;
}

/* Without a name, systemctl shows the properties of systemd itself. */
static char *show(const char *name)
{
    char *output = NULL;
    int status =
        run_tool((const char *[]){"systemctl", "show", "--all", "--", name, NULL}, NULL, &output);
    if (status != 0)
        die("cannot ask systemd about %s: %s", name ? quoted(name) : "itself",
            status < 0 ? format("systemctl: %m") : quoted(strsep(&output, "\n")));
    return format("\n%s", output);
}

static struct unit unit_from(const char *properties)
{
    struct unit unit = {.properties = properties};
    unit.name = unit_property(unit, "Id");
    return unit;
}

struct unit systemd_unit(const char *name)
{
    if (strpbrk(name, "*?["))
        die("%s is a pattern; name each unit", quoted(name));
    if (!unit_is_template(name) && fnmatch("*@", name, 0) != 0)
        return unit_from(show(name));
    struct unit unit = unit_from(show(instance_of(name, "hardshim-probe")));
    unit.name = instance_of(unit.name, "");
    return unit;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct unit *)a)->name, ((const struct unit *)b)->name);
}

struct units systemd_units(const char *pattern)
{
    struct units units = {0};
    /* An empty line parts one unit from the next. */
    for (char *start = show(pattern), *end; start; start = end) {
        end = strstr(start, "\n\n");
        if (end)
            *end++ = '\0';
        if (strstr(start, "\nId="))
            units_add(&units, unit_from(start));
    }
    if (units.count)
        qsort(units.items, (size_t)units.count, sizeof *units.items, by_name);
    return units;
}

struct units systemd_instances(const char *template)
{
    struct units instances = systemd_units(instance_of(template, "?*"));
    for (const char **path = unit_list(unit_from(show(NULL)), "UnitPath"); *path; path++) {
        glob_t files = {0};
        glob(format("%s/%s{,.d}", *path, instance_of(template, "?*")), GLOB_BRACE | GLOB_NOESCAPE,
             NULL, &files);
        for (size_t i = 0; i < files.gl_pathc; i++) {
            const char *file = basename(files.gl_pathv[i]);
            int length = (int)(strlen(file) - (fnmatch("*.d", file, 0) == 0 ? 2 : 0));
            units_add(&instances, systemd_unit(format("%.*s", length, file)));
        }
        globfree(&files);
    }
    return instances;
}

bool unit_is_umbrella(struct unit unit)
{
    const char *commands = unit_property(unit, "ExecStart");
    bool does_nothing =
        !*commands || (!strchr(commands, '\n') &&
                       fnmatch("{ path=?(/usr)?(/bin/)true ; *", commands, FNM_EXTMATCH) == 0);
    return unit_has(unit, "Type", "oneshot") && does_nothing;
}

struct units unit_workers(struct unit unit)
{
    if (unit_is_template(unit.name))
        return systemd_instances(unit.name);
    struct units workers = {0};
    /* ConsistsOf lists the loaded units that say PartOf= this one. */
    for (const char **part = unit_list(unit, "ConsistsOf"); unit_is_umbrella(unit) && *part; part++)
        if (fnmatch("*.service", *part, 0) == 0)
            units_add(&workers, systemd_unit(*part));
    if (!workers.count)
        units_add(&workers, unit);
    return workers;
}
