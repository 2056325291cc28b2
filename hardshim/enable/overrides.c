/* The lines that override what 'enable' sets, in a service's files and in the machine's config. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/config.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/environment.h"
#include "hardshim/util/cli.h"

#include <string.h>

const char *own_preload(struct unit service)
{
    const char *value = own_assignment(service, "LD_PRELOAD").value, *kept = "";
    /* DefaultEnvironment= and the like, in which systemd has expanded the specifiers already. */
    const char *inherited =
        systemd_answers() ? unit_variable(systemd_manager(), "LD_PRELOAD") : NULL;
    if (!value || !*value)
        value = without_specifiers(inherited ? inherited : "");
    char *rest = format("%s", value);
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (*entry && !names_a_guard(entry))
            kept = format("%s%s ", kept, entry);
    return kept;
}

const char *guards_missing_from(const char *preload, unsigned guards)
{
    const char *missing = "";
    unsigned absent = guards & ~guards_mentioned_in(preload);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (absent & 1U << guard)
            missing = format("%s %s", missing, quoted(library_path(guard)));
    return missing;
}

void warn_of_overriding_lines(struct unit service, struct drop_in ours)
{
    const char *file = drop_in_last_name(ours);
    struct assignment line = deciding_line(service, "LD_PRELOAD", file);
    const char *missing = guards_missing_from(line.value, ours.guards);
    if (line.value && *missing)
        say("warning: %s overrides LD_PRELOAD, so %s will run without a guard; add%s there",
            line.place, service.name, missing);
    if (unsets_preload(service))
        say("warning: UnsetEnvironment= unsets LD_PRELOAD, so %s will run unguarded; change "
            "that with 'systemctl edit %s', or run 'hardshim enable --system'",
            service.name, shell_word(service.name));
    if (!(ours.guards & RACE_GUARD))
        return;
    line = deciding_line(service, "RACEGUARD_MODE", ours.mode.audit ? file : NULL);
    if (line.value &&
        (ours.mode.audit != !!strcasestr(line.value, "audit") || strcasestr(line.value, "off")))
        say("warning: %s overrides RACEGUARD_MODE for %s; remove that line", line.place,
            service.name);
    line = deciding_line(service, "RACEGUARD_LEVEL", file);
    if (line.value && ours.mode.hardened && !strcasestr(line.value, "hardened"))
        say("warning: %s overrides RACEGUARD_LEVEL for %s; remove that line", line.place,
            service.name);
}

/* What a setting does against what was asked, or NULL. */
static const char *effect_of(const struct config_value *value, struct mode asked)
{
    bool refuses = value->number == RACEGUARD_DENY || value->number == RACEGUARD_KILL;
    if (value->key == KEY_MODE && value->number == RACEGUARD_OFF)
        return "is off";
    if (value->key == KEY_MODE && asked.audit && refuses)
        return "will refuse, not only audit";
    if (value->key == KEY_MODE && !asked.audit && !refuses)
        return "will only audit";
    if (value->key == KEY_LEVEL && asked.hardened && value->number != LEVEL_HARDENED)
        return "is not hardened";
    if (value->key == KEY_SYSCALLS && asked.classic && value->number != SYSCALLS_CLASSIC)
        return "will use openat2, for which services are killed";
    bool is_loud = (value->key == KEY_QUIET && !value->number) ||
                   (value->key == KEY_LOG && value->number == LOG_TO_STDERR);
    if (asked.audit && is_loud)
        return "may write to programs' stderr";
    return NULL;
}

static bool sets_key(struct mode mode, enum config_key key)
{
    return (mode.audit && (key == KEY_MODE || key == KEY_QUIET)) ||
           (mode.hardened && key == KEY_LEVEL) || (mode.classic && key == KEY_SYSCALLS);
}

/* For the system, `asked` takes the place of MODE_FILE, which in a dry run has its old text. For a
 * unit it overrides every file, and sections do not count, as the unit's programs are not known. */
static bool takes_effect(const struct setting *line, struct mode asked, bool for_system)
{
    int order = for_system ? strcmp(line->path, MODE_FILE) : -1;
    if (order == 0 || (order < 0 && sets_key(asked, line->value.key)))
        return false;
    for (const struct setting *later = line->next; later; later = later->next)
        if (later->value.key == line->value.key && !later->section &&
            !(for_system && strcmp(later->path, MODE_FILE) == 0))
            return false;
    return for_system || !line->section;
}

bool warn_of_config(struct mode asked, bool for_system)
{
    bool differs = false;
    for (const struct setting *line = config_settings(""); line; line = line->next) {
        const char *effect = effect_of(&line->value, asked);
        if (!effect || !takes_effect(line, asked, for_system))
            continue;
        say("warning: the race guard %s%s, because of %s:%u; remove that line", effect,
            line->section ? format(" for %s", quoted(line->section)) : "", quoted(line->path),
            line->line);
        differs |= line->value.key == KEY_MODE || line->value.key == KEY_LEVEL;
    }
    return differs;
}
