/* A drop-in sets LD_PRELOAD (format 1), and the race guard's variables (format 2).
 *
 * Some start scripts clear the environment. Format 3 therefore has systemd mount two files, for
 * that service alone: a preload list over /etc/ld.so.preload, and the mode over the last file of
 * the config directory. The rest of the machine sees only the mount points, which are empty if we
 * made them. */
#include "hardshim/host/systemd/drop_in.h"

#include "hardshim/host/preload.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PRIVATE_LIST "hardshim.preload"
#define PRIVATE_MODE "hardshim.mode"

#define MARK "# hardshim drop-in, format "
#define PRELOAD "Environment=\"LD_PRELOAD="
#define AUDIT "Environment=RACEGUARD_MODE=audit\nEnvironment=HARDSHIM_QUIET=1\n"
#define HARDENED "Environment=RACEGUARD_LEVEL=hardened\n"

#define SERVICES(names) "@(" names ")?(@*).service"

static const struct {
    const char *units, *children;
} launchers[] = {
    {SERVICES("cron|crond|cronie|fcron|atd"), "jobs"},
    {SERVICES("ssh|sshd|dropbear|getty|*-getty|gdm|gdm3|lightdm|sddm"), "logins"},
    {SERVICES("postfix|dovecot|exim|exim4"), "helpers"},
};

static char *path_of(const char *unit, const char *file)
{
    return format(ADMIN_UNITS "/%s.d/%s", unit, file);
}

static const char *mounts_line(const char *unit)
{
    const char *name = unit_is_template(unit) ? "%p@.service" : "%n";
    return format("BindReadOnlyPaths=-%s:" PRELOAD_FILE " -%s:" MODE_MOUNT_POINT "\n",
                  path_of(name, PRIVATE_LIST), path_of(name, PRIVATE_MODE));
}

static const char *text_for(const char *unit, struct drop_in drop_in, const char *preload)
{
    return format(MARK "%d\n"
                       "# Written by 'hardshim enable'. Put your own settings in another file.\n"
                       "[Service]\n" PRELOAD "%s\"\n%s%s%s",
                  drop_in.is_private ? 3 : 1 + mode_is_set(drop_in.mode), preload,
                  drop_in.mode.audit ? AUDIT : "", drop_in.mode.hardened ? HARDENED : "",
                  drop_in.is_private ? mounts_line(unit) : "");
}

static bool has_late_link(const char *unit)
{
    char target[sizeof DROP_IN_NAME + 1] = "";
    return readlink(path_of(unit, LATE_LINK_NAME), target, sizeof target - 1) > 0 &&
           strcmp(target, DROP_IN_NAME) == 0;
}

bool drop_in_exists(const char *unit)
{
    return access(path_of(unit, DROP_IN_NAME), F_OK) == 0;
}

struct drop_in drop_in_of(const char *unit)
{
    if (!drop_in_exists(unit) && unit_template(unit))
        unit = unit_template(unit);
    const char *path = path_of(unit, DROP_IN_NAME), *text = file_read(path);
    if (!text || !strstr(text, MARK))
        return (struct drop_in){0};
    struct drop_in found = {
        .path = path,
        .mode = {.audit = strstr(text, AUDIT), .hardened = strstr(text, HARDENED)},
        .is_private = strstr(text, mounts_line(unit)),
        .has_late_link = has_late_link(unit)};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (strstr(text, format("/%s", library_file_name(guard))))
            found.guards |= 1U << guard;
    return found;
}

const char *drop_in_last_name(struct drop_in drop_in)
{
    return drop_in.has_late_link ? LATE_LINK_NAME : DROP_IN_NAME;
}

const char **drop_in_units(void)
{
    char **units = no_names;
    for (char **directory = files_matching(ADMIN_UNITS "/*.service.d"); *directory; directory++) {
        const char *name = unit_of_path(*directory);
        if (drop_in_exists(name) && drop_in_of(name).path)
            units = names_add(units, name);
    }
    return (const char **)units;
}

const char *launcher_children(const char *unit)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (fnmatch(launchers[i].units, unit, FNM_EXTMATCH) == 0)
            return drop_in_of(unit).is_private ? NULL : launchers[i].children;
    return NULL;
}

static enum origin origin_of(const char *unit)
{
    const char *text = file_read(path_of(unit, DROP_IN_NAME));
    const char *line = text ? strstr(text, PRELOAD) : NULL;
    const char *value = line ? line + strlen(PRELOAD) : "";
    const char *preload = format("%.*s", (int)strcspn(value, "\"\n"), value);
    return own_file_origin(text, MARK, 3, text_for(unit, drop_in_of(unit), preload));
}

void drop_in_require_replaceable(const char *unit)
{
    own_file_require(path_of(unit, DROP_IN_NAME), origin_of(unit));
}

const char *without_specifiers(const char *text)
{
    char *result = keep(calloc(strlen(text) + 1, 2));
    for (char *out = result; (*out++ = *text); text++)
        if (*text == '%')
            *out++ = '%';
    return result;
}

/* Escapes text for use between double quotes. A '$' means nothing in Environment=. */
static const char *escaped(const char *text)
{
    char *result = keep(calloc(strlen(text) + 1, 4)), *out = result;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            out += snprintf(out, sizeof "\\xff", "\\x%02x", *c);
        else
            *out++ = (char)*c;
    }
    return result;
}

static void create_mount_point(const char *path, const char *unit)
{
    if (!file_read(path) && file_update(path, ""))
        report_change("created the empty file %s, over which %s mounts its own", path, unit);
}

static void remove_private_files(const char *unit)
{
    file_remove(path_of(unit, PRIVATE_LIST));
    file_remove(path_of(unit, PRIVATE_MODE));
}

bool drop_in_write(const char *unit, struct drop_in wanted, const char *kept, const char *libraries)
{
    const char *path = path_of(unit, DROP_IN_NAME), *link = path_of(unit, LATE_LINK_NAME);
    /* What the unit preloads stays in front: sanitizers and allocators need that. */
    const char *preload = escaped(format("%s%s", kept, without_specifiers(libraries)));
    bool had_link = has_late_link(unit), changed = had_link != wanted.has_late_link;
    if (wanted.is_private) {
        create_mount_point(MODE_MOUNT_POINT, unit);
        create_mount_point(PRELOAD_FILE, unit);
        changed |= file_update(path_of(unit, PRIVATE_MODE), system_mode_text(wanted.mode));
        changed |= file_update(path_of(unit, PRIVATE_LIST), preload_list_with(libraries));
    }
    changed |= file_update(path, text_for(unit, wanted, preload));
    if (!wanted.is_private)
        remove_private_files(unit);
    if (had_link && !wanted.has_late_link)
        file_remove(link);
    if (!had_link && wanted.has_late_link && !dry_run && symlink(DROP_IN_NAME, link) != 0)
        die("cannot create %s: %m; move away what is there", quoted(link));
    if (changed)
        report_change("enabled for %s in %s", unit, path);
    else
        report("already enabled for %s", unit);
    report_file_text(text_for(unit, wanted, preload));
    return changed;
}

bool drop_in_remove(const char *unit)
{
    enum origin origin = origin_of(unit);
    if (origin != OTHER_FORMAT && has_late_link(unit))
        file_remove(path_of(unit, LATE_LINK_NAME));
    if (origin != OTHER_FORMAT)
        remove_private_files(unit);
    if (own_file_remove(path_of(unit, DROP_IN_NAME), origin) && origin != ABSENT)
        report_change("disabled for %s", unit);
    return origin != OTHER_FORMAT;
}

/* Removing or replacing a mount point also unmounts it for a running service. The list goes first:
 * a service that lost its mode but kept its list would go from an audit to refusals. */
static void remove_mount_points(void)
{
    struct stat status;
    if (lstat(MODE_MOUNT_POINT, &status) != 0 || status.st_size)
        return;
    const char *list = file_read(PRELOAD_FILE);
    if (list && *list)
        file_replace(PRELOAD_FILE, list);
    else if (lstat(PRELOAD_FILE, &status) == 0 && S_ISREG(status.st_mode))
        file_remove(PRELOAD_FILE);
    own_file_remove(MODE_MOUNT_POINT, OURS);
}

bool drop_ins_apply(void)
{
    report_about(NULL);
    if (!*files_matching(path_of("*", PRIVATE_LIST)))
        remove_mount_points();
    /* Even if nothing changed: an earlier run may have been killed just before this. */
    return systemd_reload();
}

void advise_restart(const char *unit, const char *purpose)
{
    const char *pattern = unit_is_template(unit) ? unit_instance(unit, "*") : unit;
    report("to %s, run: systemctl restart %s", purpose, shell_word(pattern));
}
