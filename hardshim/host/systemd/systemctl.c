#include "hardshim/host/systemd/systemctl.h"

#include "hardshim/host/systemd/syntax.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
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

const char *unit_instance(const char *template, const char *instance)
{
    return format("%.*s@%s.service", (int)strcspn(template, "@"), template, instance);
}

const char *unit_of_path(const char *path)
{
    const char *file = basename(path);
    return format("%.*s", (int)strlen(file) - (fnmatch("*.d", file, 0) == 0 ? 2 : 0), file);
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
    /* Older versions of systemctl print a name such as "a\x2db" as it is, without quotes. */
    bool is_quoted = strchr(rest, '"');
    for (const char **word = words; (*word = is_quoted ? next_word(&rest) : strsep(&rest, " \n"));)
        word += **word != '\0';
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

const char *unit_command(struct unit unit)
{
    const char *commands = unit_property(unit, "ExecStart"), *last = strrchr(commands, '\n');
    const char *path = strstr(last ? last : commands, "{ path=");
    path = path ? path + strlen("{ path=") : "";
    const char *end = strstr(path, " ; ");
    return format("%.*s", end ? (int)(end - path) : 0, path);
}

void units_add(struct units *units, struct unit unit)
{
    for (int i = 0; i < units->count; i++)
        if (strcmp(units->items[i].name, unit.name) == 0)
            return;
    units->items = grown(units->items, (size_t)units->count, sizeof unit);
    units->items[units->count++] = unit;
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

bool systemd_answers(void)
{
    static bool was_asked, answers;
    char *output;
    const char *argv[] = {"systemctl", "show", "--property=Version", NULL};
    /* In a chroot, systemctl prints a notice and succeeds. */
    if (!was_asked && systemd_is_running())
        answers = run_tool(argv, NULL, &output) == 0 && strstr(output, "Version=");
    was_asked = true;
    return answers;
}

struct unit systemd_manager(void)
{
    static struct unit manager;
    if (!manager.name)
        manager = unit_from(show(NULL));
    return manager;
}

struct unit systemd_unit(const char *name)
{
    if (strpbrk(name, "*?["))
        die("%s is a pattern; name each unit", quoted(name));
    if (!unit_is_template(name) && fnmatch("*@", name, 0) != 0)
        return unit_from(show(name));
    struct unit unit = unit_from(show(unit_instance(name, "hardshim-probe")));
    unit.name = unit_instance(unit.name, "");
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

bool systemd_reload(void)
{
    if (dry_run || !systemd_is_running() ||
        run_tool((const char *[]){"systemctl", "daemon-reload", NULL}, NULL, NULL) == 0)
        return true;
    say("systemd has not read its units again; run 'systemctl daemon-reload'");
    return false;
}
