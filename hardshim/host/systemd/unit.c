#include "hardshim/host/systemd/unit.h"

#include "hardshim/util/cli.h"

#include <dirent.h>
#include <fnmatch.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".service"
#define NAME_LIMIT 253 /* so that NAME.d is a possible file name */

/* From systemd.unit(5). An earlier directory wins. */
static const char *const directories[] = {
    "/etc/systemd/system.control",
    "/run/systemd/system.control",
    "/run/systemd/transient",
    "/run/systemd/generator.early",
    ADMIN_UNITS,
    "/etc/systemd/system.attached",
    "/run/systemd/system",
    "/run/systemd/system.attached",
    "/run/systemd/generator",
    "/usr/local/lib/systemd/system",
    "/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/run/systemd/generator.late",
    NULL,
};

struct list {
    const char **items; /* ends with NULL */
    size_t count;
};

static void add(struct list *list, const char *item)
{
    list->items = allocated(reallocarray(list->items, list->count + 2, sizeof *list->items));
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
}

const char *unit_name(const char *argument)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\\@";
    if (fnmatch("*.@(socket|timer|target|path|mount|automount|swap|slice|scope|device)", argument,
                FNM_EXTMATCH) == 0)
        die("%s is not a service; name the service that it starts", quoted(argument));
    const char *name = argument;
    if (fnmatch("*" SUFFIX, argument, 0) != 0)
        name = format("%s" SUFFIX, argument);
    if (name[strspn(name, allowed)] || strchr("@.", *name) || strlen(name) > NAME_LIMIT)
        die("%s is not a unit name; see 'systemctl list-unit-files --type=service'",
            quoted(argument));
    return name;
}

static const char *find(const char *name)
{
    struct stat status;
    for (const char *const *directory = directories; *directory; directory++)
        if (lstat(format("%s/%s", *directory, name), &status) == 0)
            return format("%s/%s", *directory, name);
    return NULL;
}

const char *unit_file(const char *name)
{
    const char *path = find(name), *template = unit_template(name);
    if (!path && template)
        return find(template);
    return path;
}

const char *unit_real_name(const char *name)
{
    const char *path = unit_file(name);
    char *target = path ? realpath(path, NULL) : NULL;
    if (!target)
        return name;
    const char *real = basename(keep(target)), *instance = strchr(name, '@');
    if (fnmatch("*" SUFFIX, real, 0) != 0 || !find(real))
        return name;
    if (instance && fnmatch("*@" SUFFIX, real, 0) == 0)
        return format("%.*s%s", (int)strcspn(real, "@"), real, instance);
    return real;
}

/* Adds the paths of a directory's entries that match `pattern`. */
static void add_entries(struct list *list, const char *directory, const char *pattern)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
            add(list, format("%s/%s", directory, entry->d_name));
    closedir(stream);
}

/* "a-b@c.service" also takes the drop-ins of "a-b@.service" and "a-.service". */
static void add_family(struct list *names, const char *name)
{
    add(names, name);
    if (unit_template(name))
        add(names, unit_template(name));
    for (size_t length = strcspn(name, "@"); length > 1; length--)
        if (name[length - 1] == '-')
            add(names, format("%.*s" SUFFIX, (int)length, name));
}

static void add_aliases(struct list *names, const char *name)
{
    struct list files = {0};
    struct stat status;
    for (const char *const *directory = directories; *directory; directory++)
        add_entries(&files, *directory, "*" SUFFIX);
    for (size_t i = 0; i < files.count; i++) {
        const char *alias = basename(files.items[i]);
        if (strchr(name, '@') && fnmatch("*@" SUFFIX, alias, 0) == 0)
            alias = format("%.*s%s", (int)strcspn(alias, "@"), alias, strchr(name, '@'));
        if (lstat(files.items[i], &status) == 0 && S_ISLNK(status.st_mode) &&
            strcmp(unit_real_name(alias), name) == 0)
            add_family(names, alias);
    }
    free(files.items);
}

static int by_file_name(const void *a, const void *b)
{
    return strcmp(basename(*(const char *const *)a), basename(*(const char *const *)b));
}

const char **unit_drop_ins(const char *name)
{
    struct list names = {0}, found = {0};
    add_family(&names, name);
    add_aliases(&names, name);
    for (const char *const *directory = directories; *directory; directory++)
        for (size_t i = 0; i < names.count; i++)
            add_entries(&found, format("%s/%s.d", *directory, names.items[i]), "*.conf");
    for (const char *const *directory = directories; *directory; directory++)
        add_entries(&found, format("%s/service.d", *directory), "*.conf");

    /* Of files with one name, the first that was found hides the rest. */
    const char **paths = keep(calloc(found.count + 1, sizeof *paths));
    size_t count = 0;
    for (size_t i = 0; i < found.count; i++)
        lsearch(&found.items[i], paths, &count, sizeof *paths, by_file_name);
    qsort(paths, count, sizeof *paths, by_file_name);
    free(names.items);
    free(found.items);
    return paths;
}
