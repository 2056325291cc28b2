#include "hardshim/host/systemd/drop_in.h"

#include "hardshim/host/libraries.h"
#include "hardshim/host/systemd/private_preload.h"
#include "hardshim/host/systemd/service.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"
#include "hardshim/util/own_file.h"

#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MARK "# hardshim drop-in, format "
#define HEAD                                                                                       \
    MARK "%d\n"                                                                                    \
         "# Written by 'hardshim enable'. Put your own settings in another file.\n"                \
         "[Service]\n"                                                                             \
         "Environment=\"LD_PRELOAD="
#define AUDIT "Environment=RACEGUARD_MODE=audit\nEnvironment=HARDSHIM_QUIET=1\n"
#define HARDENED "Environment=RACEGUARD_LEVEL=hardened\n"

/* Format 1 sets LD_PRELOAD alone, format 2 adds a mode, and format 3 a private preload list. */
static const char *head_for(struct mode mode, bool is_private)
{
    return format(HEAD, is_private ? 3 : 1 + mode_is_set(mode));
}

static const char *tail_for(const char *unit, struct mode mode, bool is_private)
{
    return format("\"\n%s%s%s", mode.audit ? AUDIT : "", mode.hardened ? HARDENED : "",
                  is_private ? private_preload_line(unit) : "");
}

static struct mode mode_in(const char *text)
{
    return (struct mode){.audit = strstr(text, AUDIT), .hardened = strstr(text, HARDENED)};
}

static char *path_of(const char *unit)
{
    return format(ADMIN_UNITS "/%s.d/" DROP_IN_NAME, unit);
}

static enum origin origin_of(const char *unit)
{
    const char *text = file_read(path_of(unit));
    enum origin origin = own_file_origin(text, MARK, 3);
    if (origin != OURS)
        return origin;
    bool is_private = strstr(text, private_preload_line(unit));
    const char *head = head_for(mode_in(text), is_private);
    if (strncmp(text, head, strlen(head)) != 0)
        return EDITED;
    const char *end = text + strlen(head);
    while (*end && *end != '"' && *end != '\n')
        end += *end == '\\' && end[1] ? 2 : 1;
    return strcmp(end, tail_for(unit, mode_in(text), is_private)) == 0 ? OURS : EDITED;
}

struct drop_in drop_in_of(const char *unit)
{
    const char *text = file_read(path_of(unit));
    if (!text && unit_template(unit))
        text = file_read(path_of(unit = unit_template(unit)));
    if (!text || !strstr(text, MARK))
        return (struct drop_in){0};
    struct drop_in found = {.path = path_of(unit),
                            .mode = mode_in(text),
                            .is_private = strstr(text, private_preload_line(unit))};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (strstr(text, format("/%s", library_file_name(guard))))
            found.guards |= 1U << guard;
    return found;
}

const char **drop_in_units(void)
{
    glob_t found = {0};
    glob(path_of("*.service"), 0, NULL, &found);
    const char **units = keep(calloc(found.gl_pathc + 1, sizeof *units)), **next = units;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = unit_of_path(dirname(found.gl_pathv[i]));
        if (drop_in_of(name).path)
            *next++ = name;
    }
    globfree(&found);
    return units;
}

/* Escapes text for use between double quotes. A '$' means nothing in Environment=. */
static const char *escaped(const char *text, bool keep_specifiers)
{
    char *result = keep(calloc(strlen(text) + 1, 4)), *out = result;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            out += snprintf(out, sizeof "\\xff", "\\x%02x", *c);
        else
            *out++ = (char)*c;
        if (*c == '%' && !keep_specifiers)
            *out++ = '%';
    }
    return result;
}

static const char *link_of(const char *unit)
{
    return format(ADMIN_UNITS "/%s.d/" LATE_LINK_NAME, unit);
}

bool drop_in_exists(const char *unit)
{
    return access(path_of(unit), F_OK) == 0;
}

bool drop_in_has_late_link(const char *unit)
{
    char target[sizeof DROP_IN_NAME + 1] = "";
    return readlink(link_of(unit), target, sizeof target - 1) > 0 &&
           strcmp(target, DROP_IN_NAME) == 0;
}

void drop_in_require_replaceable(const char *unit)
{
    own_file_require(path_of(unit), origin_of(unit));
}

bool drop_in_write(const char *unit, const char *kept, const char *libraries, struct mode mode,
                   bool with_late_link, bool is_private)
{
    /* What the unit preloads stays in front: sanitizers and allocators need that. */
    const char *text = format("%s%s%s%s", head_for(mode, is_private), escaped(kept, true),
                              escaped(libraries, false), tail_for(unit, mode, is_private));
    const char *path = path_of(unit), *old = file_read(path);
    bool is_new = !old || strcmp(old, text) != 0, has_link = drop_in_has_late_link(unit);
    bool changed = is_private && private_preload_write(unit, libraries, mode);
    if (is_new)
        file_replace(path, text);
    if (!is_private)
        private_preload_remove(unit);
    if (has_link && !with_late_link)
        file_remove(link_of(unit));
    if (!has_link && with_late_link && !dry_run && symlink(DROP_IN_NAME, link_of(unit)) != 0)
        die("cannot create %s: %m; move away what is there", quoted(link_of(unit)));
    changed |= is_new || has_link != with_late_link;
    if (changed)
        report_change("enabled for %s in %s", unit, path);
    else
        report("already enabled for %s", unit);
    report_file_text(text);
    return changed;
}

bool drop_in_remove(const char *unit)
{
    enum origin origin = origin_of(unit);
    if (origin != OTHER_FORMAT && drop_in_has_late_link(unit))
        file_remove(link_of(unit));
    if (origin != OTHER_FORMAT)
        private_preload_remove(unit);
    if (own_file_remove(path_of(unit), origin) && origin != ABSENT)
        report_change("disabled for %s", unit);
    return origin != OTHER_FORMAT;
}

void advise_restart(const char *unit, const char *purpose)
{
    const char *pattern = unit_is_template(unit) ? unit_instance(unit, "*") : unit;
    report("to %s, run: systemctl restart %s", purpose, shell_word(pattern));
}
