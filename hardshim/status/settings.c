/* Works out a program's settings as its guards would, and finds the lines that weaken them. */
#include "common/config/config.h"
#include "common/sys/text.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/status/status.h"

#include <pwd.h>
#include <string.h>

/* Where any user can plant a name, and what an attacker would point it at. */
static const char any_home[] = "/home/" ANY_NAME;
static const char *const shared_places[] = {"/tmp", "/var/tmp", "/dev/shm", any_home, NULL};
static const char *const system_places[] = {"/etc", "/usr", "/var", "/root", "/home", NULL};

static bool applies_to(const struct setting *setting, const char *program)
{
    return !setting->section || strcmp(setting->section, program) == 0 ||
           config_match_section(setting->section, program) == SECTION_OURS;
}

struct program_settings settings_for(const struct setting *all, const char *program,
                                     struct mode drop_in)
{
    struct program_settings result = {.all = all, .program = program};
    struct settings merged = {0};
    for (const struct setting *at = all; at; at = at->next) {
        if (!applies_to(at, program))
            continue;
        result.modes.config_hash = config_hash_add(result.modes.config_hash, &at->value);
        if (settings_apply_mode(&merged, &at->value))
            result.last[at->value.key] = at;
    }
    if (drop_in.audit) {
        merged.raceguard_mode = RACEGUARD_AUDIT;
        result.last[KEY_MODE] = NULL;
    }
    if (drop_in.hardened)
        merged.raceguard_level = LEVEL_HARDENED;
    modes_from(&merged, &result.modes);
    return result;
}

const char *weakness_of(enum library guard, const struct modes *modes, bool enforcing)
{
    if (guard == LIBRARY_RAF)
        return modes->raf_scan == RAF_SCAN_OFF ? "libraf is off" : NULL;
    if (modes->raceguard_mode == RACEGUARD_OFF)
        return "the race guard is off";
    if (enforcing && modes->raceguard_mode == RACEGUARD_AUDIT)
        return "the race guard only audits";
    return enforcing && modes->has_lax_rule ? "a rule refuses nothing" : NULL;
}

const char *enforce_command(const char *target, unsigned guards, bool hardened)
{
    return format("hardshim enable%s%s %s",
                  guards == 1U << LIBRARY_RACEGUARD ? " --only raceguard" : "",
                  hardened ? " --hardened" : "", shell_word(target));
}

/* The remedy is to comment the line out, unless it is a mode that 'enable' wrote. */
static void report_setting(const struct setting *setting, const char *effect)
{
    const char *command = format("sed -i '%us/^/#/' %s", setting->line, shell_word(setting->path));
    if (setting->value.key == KEY_MODE && strcmp(setting->path, MODE_FILE) == 0)
        command = enforce_command("--system", guards_system_wide(), system_mode_read().hardened);
    report_finding(FAILURE, "%s:%u sets %s to %s%s, so %s; run: %s", quoted(setting->path),
                   setting->line, quoted(setting->name), quoted(setting->value.text),
                   setting->section ? format(" for %s", quoted(setting->section)) : "", effect,
                   command);
}

/* A line is to blame if it would weaken the guard all by itself. */
void judge_modes(const struct program_settings *settings, enum library guard)
{
    if (!weakness_of(guard, &settings->modes, status_options.enforcing))
        return;
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        if (!settings->last[key])
            continue;
        struct settings alone = {.raceguard_level = settings->modes.raceguard_level};
        struct modes modes = {0};
        settings_apply_mode(&alone, &settings->last[key]->value);
        modes_from(&alone, &modes);
        const char *effect = weakness_of(guard, &modes, true);
        if (effect)
            report_setting(settings->last[key], effect);
    }
}

/* Whether the glob matches whatever lies in one of the places, or whatever lies deep below it. */
static bool covers_one_of(const char *glob, size_t length, const char *const *places)
{
    glob = format("%.*s", (int)length, glob);
    for (; *places; places++) {
        char path[128];
        char *end = stpcpy(path, *places);
        for (int depth = 0; depth < 4; depth++) {
            end = stpcpy(end, "/" ANY_NAME);
            if (glob_match(glob, path))
                return true;
        }
    }
    return false;
}

static void report_if_too_wide(const struct setting *setting)
{
    const struct config_value *value = &setting->value;
    if (value->key == KEY_ALLOW && covers_one_of(value->text, strlen(value->text), shared_places))
        report_setting(setting, "no rule applies in places where any user can plant a link");
    if (value->key == KEY_LINK &&
        covers_one_of(value->text, config_glob_length(value->text, value->number), shared_places) &&
        covers_one_of(value->target, config_glob_length(value->target, strlen(value->target)),
                      system_places))
        report_setting(setting, "any user's link to the system's files is followed");
}

static bool trusts_every_account(const struct exemptions *used)
{
    bool trusted = true;
    setpwent();
    for (const struct passwd *account; trusted && (account = getpwent());) {
        trusted = account->pw_uid == 0;
        for (size_t i = 0; i < used->uid_count; i++)
            trusted |= used->uids[i] == account->pw_uid;
    }
    endpwent();
    return trusted;
}

bool judge_exceptions(const struct program_settings *settings, bool enforcing)
{
    static struct exemptions used;
    used.uid_count = used.globs_length = used.links_length = 0;
    const struct setting *last_trust = NULL, *first_dropped = NULL;
    for (const struct setting *at = settings->all; at; at = at->next) {
        enum config_key key = at->value.key;
        bool is_exception = key == KEY_ALLOW || key == KEY_LINK || key == KEY_TRUST;
        if (!is_exception || !applies_to(at, settings->program))
            continue;
        if (!exemptions_add(&used, &at->value) && !first_dropped)
            first_dropped = at;
        if (key == KEY_TRUST)
            last_trust = at;
        if (enforcing)
            report_if_too_wide(at);
    }
    if (first_dropped)
        report_config_error(first_dropped->path, first_dropped->line,
                            format("processes drop exceptions from here on, as they have room for "
                                   "only %zu KiB of each kind and %d uids; merge lines with globs",
                                   LIST_SIZE / 1024, MAX_UIDS),
                            NULL);
    if (enforcing && last_trust && trusts_every_account(&used))
        report_setting(last_trust, "every account is trusted");
    return !first_dropped;
}

bool is_judged(enum library guard, unsigned guards)
{
    return guards & (status_options.required ? status_options.required : ALL_GUARDS) & 1U << guard;
}

static void judge_guards(const struct program_settings *settings, unsigned guards)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (is_judged(guard, guards))
            judge_modes(settings, guard);
    if (is_judged(LIBRARY_RACEGUARD, guards))
        judge_exceptions(settings, status_options.enforcing);
}

struct modes judge_settings(const char *program, struct mode drop_in, unsigned guards)
{
    struct program_settings settings = settings_for(config_settings(""), program, drop_in);
    judge_guards(&settings, guards);
    return settings.modes;
}

/* A section's name stands in for the programs that it matches. */
void judge_sections(const struct setting *all, unsigned guards)
{
    const char *previous = NULL;
    for (const struct setting *at = all; at; previous = at->section, at = at->next) {
        if (at != all && at->section == previous)
            continue;
        struct program_settings settings =
            settings_for(all, at->section ? at->section : ANY_PROGRAM, (struct mode){0});
        judge_exceptions(&settings, false);
        judge_guards(&settings, guards);
    }
}

const char *mode_name(enum library guard, const struct modes *modes)
{
    if (!modes->is_known)
        return NULL;
    if (guard == LIBRARY_RAF)
        return config_word(KEY_SCAN, modes->raf_scan);
    return config_word(KEY_MODE, modes->raceguard_mode);
}

const char *level_name(const struct modes *modes)
{
    return modes->is_known ? config_word(KEY_LEVEL, modes->raceguard_level != LEVEL_STANDARD)
                           : NULL;
}

json_t *guard_as_json(enum library guard, const char *state, const char *path,
                      const struct modes *modes)
{
    json_t *object = json_pack("{ss ss? so}", "state", state, "mode", mode_name(guard, modes),
                               "path", json_text(path));
    if (guard == LIBRARY_RACEGUARD)
        json_object_set_new(object, "level", json_text(level_name(modes)));
    return object;
}
