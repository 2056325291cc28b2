#include "hardshim/host/systemd/drop_in.h"

#include "hardshim/host/libraries.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/systemd/environment.h"
#include "hardshim/host/systemd/launchers.h"
#include "hardshim/host/systemd/unit.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"
#include "hardshim/util/own_file.h"

#include <glob.h>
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

/* Format 1 sets LD_PRELOAD alone, so a mode found in such a file is someone's edit. */
static const char *head_for(struct mode mode)
{
    return format(HEAD, mode_is_set(mode) ? 2 : 1);
}

static const char *tail_for(struct mode mode)
{
    return format("\"\n%s%s", mode.audit ? AUDIT : "", mode.hardened ? HARDENED : "");
}

static enum origin origin_of(const char *text)
{
    enum origin origin = own_file_origin(text, MARK, 2);
    if (origin != OURS)
        return origin;
    struct mode mode = {.audit = strstr(text, AUDIT), .hardened = strstr(text, HARDENED)};
    const char *head = head_for(mode);
    if (strncmp(text, head, strlen(head)) != 0)
        return EDITED;
    const char *end = text + strlen(head);
    while (*end && *end != '"' && *end != '\n')
        end += *end == '\\' && end[1] ? 2 : 1;
    return strcmp(end, tail_for(mode)) == 0 ? OURS : EDITED;
}

static char *path_of(const char *unit)
{
    return format(ADMIN_UNITS "/%s.d/" DROP_IN_NAME, unit);
}

struct drop_in drop_in_of(const char *unit)
{
    const char *text = file_read(path_of(unit));
    if (!text && unit_template(unit))
        text = file_read(path_of(unit = unit_template(unit)));
    if (!text || !strstr(text, MARK))
        return (struct drop_in){0};
    struct drop_in found = {path_of(unit), 0, {strstr(text, AUDIT), strstr(text, HARDENED)}};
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
        const char *name = found.gl_pathv[i] + strlen(ADMIN_UNITS "/");
        name = format("%.*s", (int)(strlen(name) - strlen(".d/" DROP_IN_NAME)), name);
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

/* What the unit preloads stays in front: sanitizers and allocators need that. */
static const char *text_for(const char *unit, const char *libraries, struct mode mode)
{
    const char *kept = "";
    char *rest = format("%s", inherited_preload(unit));
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (*entry && !names_a_guard(entry))
            kept = format("%s%s ", kept, entry);
    return format("%s%s%s%s", head_for(mode), escaped(kept, true), escaped(libraries, false),
                  tail_for(mode));
}

static void advise_restart(const char *unit, const char *purpose)
{
    const char *template = strstr(unit, "@.service");
    const char *pattern = unit;
    if (template)
        pattern = format("%.*s@*.service", (int)(template - unit), unit);
    const char *quote = strpbrk(pattern, "*\\") ? "'" : "";
    report("to %s, run: systemctl restart %s%s%s", purpose, quote, pattern, quote);
}

const char *drop_in_target(const char *argument)
{
    const char *unit = unit_real_name(unit_name(argument));
    const char *file = unit_file(unit), *text = file ? file_read(file) : NULL;
    if (!text)
        die("there is no unit %s; see 'systemctl list-unit-files --type=service'", unit);
    if (!*text)
        die("%s is masked; run 'systemctl unmask' on it first", unit);
    own_file_require(path_of(unit), origin_of(file_read(path_of(unit))));
    return unit;
}

void drop_in_enable(const char *unit, const char *libraries, struct mode mode)
{
    const char *path = path_of(unit), *old = file_read(path),
               *text = text_for(unit, libraries, mode);
    if (mode.audit)
        warn_if_overridden(unit, "RACEGUARD_MODE");
    if (mode.hardened)
        warn_if_overridden(unit, "RACEGUARD_LEVEL");
    if (old && strcmp(old, text) == 0) {
        report("already enabled for %s", unit);
    } else {
        file_replace(path, text);
        report("enabled for %s in %s", unit, path);
    }
    if (dry_run)
        fputs(text, stdout);
    advise_restart(unit, "load the guards");
    const char *children = launcher_children(unit);
    if (children)
        say("warning: the %s of %s get a fresh environment and lose the preload; only "
            "'hardshim enable --system' covers them",
            children, unit);
}

static enum origin remove_drop_in(const char *unit)
{
    char *path = path_of(unit);
    enum origin origin = origin_of(file_read(path));
    if (!own_file_remove(path, origin))
        return origin;
    if (origin != ABSENT) {
        report("disabled for %s", unit);
        advise_restart(unit, "unload the guards");
    }
    return origin;
}

const char *drop_in_holder(const char *argument)
{
    const char *unit = unit_name(argument);
    if (access(path_of(unit), F_OK) == 0)
        return unit;
    if (!unit_file(unit))
        die("there is no unit %s; 'hardshim status' lists what is enabled", unit);
    return unit_real_name(unit);
}

bool drop_in_disable(const char *unit)
{
    enum origin origin = remove_drop_in(unit);
    const char *template = unit_template(unit);
    if (template && access(path_of(template), F_OK) == 0) {
        say("%s stays enabled through its template; run 'hardshim disable %s'", unit, template);
        return false;
    }
    if (origin == ABSENT)
        report("not enabled for %s", unit);
    return origin != OTHER_FORMAT;
}

bool drop_in_disable_all(void)
{
    bool complete = true;
    glob_t found = {0};
    glob(ADMIN_UNITS "/*.service.d", GLOB_ONLYDIR, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen(ADMIN_UNITS "/");
        const char *unit = format("%.*s", (int)(strlen(name) - strlen(".d")), name);
        complete &= remove_drop_in(unit) != OTHER_FORMAT;
    }
    globfree(&found);
    return complete;
}

bool reload_systemd(void)
{
    if (dry_run || access("/run/systemd/system", F_OK) != 0)
        return true;
    if (run_tool((const char *[]){"systemctl", "daemon-reload", NULL}, NULL, NULL) == 0)
        return true;
    say("systemd has not read the change; run 'systemctl daemon-reload'");
    return false;
}
