#include "common/config/settings.h"

#include "common/config/library.h"
#include "common/config/modes.h"
#include "common/fs/trust.h"
#include "common/sys/glob.h"
#include "common/sys/readable.h"
#include "common/sys/sealed.h"
#include "common/sys/sys.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SEALED struct settings settings_current;
SEALED bool settings_loaded;
static SEALED_LARGE char log_file[PATH_MAX];

/* What went wrong while loading. */
static bool files_have_errors, exemptions_lost;

static uint64_t config_hash;

static bool is_shared(enum config_key key)
{
    return key == KEY_LOG || key == KEY_BACKTRACE || key == KEY_QUIET;
}

static bool concerns_us(enum config_key key)
{
    if (key == KEY_SCAN)
        return this_library == LIBRARY_RAF;
    return is_shared(key) || this_library == LIBRARY_RACEGUARD;
}

static void exempt(struct settings *draft, const struct config_value *value)
{
    if (!draft->exemptions)
        draft->exemptions = sys_map(sizeof(struct exemptions), MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!draft->exemptions || !exemptions_add(draft->exemptions, value))
        exemptions_lost = true;
}

static void apply(const struct config_value *value, void *context)
{
    struct settings *draft = context;
    if (!concerns_us(value->key))
        return;
    if (value->key == KEY_LOG) {
        draft->log = (enum log_target)value->number;
        if (value->number == LOG_TO_FILE)
            draft->log_file = memcpy(log_file, value->text, strlen(value->text) + 1);
    } else if (value->key == KEY_BACKTRACE) {
        draft->backtrace = value->number;
    } else if (value->key == KEY_QUIET) {
        draft->quiet = value->number;
    } else if (value->key == KEY_STRICT) {
        draft->raceguard_strict = value->number;
    } else if (!settings_apply_mode(draft, value)) {
        exempt(draft, value);
    }
}

static void apply_line(const struct config_value *value, void *draft)
{
    config_hash = config_hash_add(config_hash, value);
    apply(value, draft);
}

const char *settings_variable(const char *name)
{
    const char *value = getenv(name);
    if (value && *value && library_obeys_environment())
        return value;
    return NULL;
}

static const char *variable_for(enum config_key key)
{
    const char *name = config_variable(key);
    if (name && concerns_us(key))
        return settings_variable(name);
    return NULL;
}

static void apply_environment(struct settings *draft)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        struct config_value value;
        const char *text = variable_for(key);
        if (text && !config_parse_value(key, text, &value))
            apply(&value, draft);
    }
}

/* A draft, so that no other thread acts on a value that a later line overrides. */
static void load(void)
{
    struct settings draft = {0};
    files_have_errors = !config_files_read(NULL, apply_line, &draft);
    apply_environment(&draft);
    readable_asks_by_stat = draft.raceguard_syscalls == SYSCALLS_CLASSIC;
    inode_of(STDERR_FILENO, &draft.first_stderr);
    if (draft.exemptions)
        SYS(mprotect, draft.exemptions, sizeof *draft.exemptions, PROT_READ);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    settings_current = draft;
    __atomic_store_n(&settings_loaded, true, __ATOMIC_RELEASE);
}

/* A call that arrives while loading is under way sees the defaults. */
void settings_load(void)
{
    static bool claimed;
    seal_hold();
    if (!__atomic_exchange_n(&claimed, true, __ATOMIC_ACQ_REL))
        load();
    seal_release();
}

/* A call that arrives before libc has set `environ` sees the defaults too. */
void settings_load_early(void)
{
    if (environ)
        settings_load();
}

void modes_from(const struct settings *settings, struct modes *modes)
{
    enum raceguard_mode strongest = RACEGUARD_OFF;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (settings_mode_in(settings, rule) < strongest)
            strongest = settings_mode_in(settings, rule);
    for (enum rule rule = 0; rule < rules_of_level(settings->raceguard_level); rule++)
        modes->has_lax_rule |= settings_mode_in(settings, rule) >= RACEGUARD_AUDIT;
    modes->raf_scan = (uint8_t)settings->raf_scan;
    modes->raceguard_mode = (uint8_t)strongest;
    modes->raceguard_level = (uint8_t)settings->raceguard_level;
    modes->is_known = true;
}

void modes_of_this_process(struct modes *modes)
{
    const struct settings *current = settings();
    modes->config_hash = config_hash;
    modes->exemptions_lost = exemptions_lost;
    modes_from(current, modes);
}

void settings_each_error(void (*visit)(const struct config_error *error))
{
    if (files_have_errors && library_is_first())
        config_files_each_error(visit);
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        struct config_value value;
        const char *text = variable_for(key);
        const char *cause = text ? config_parse_value(key, text, &value) : NULL;
        if (cause && (!is_shared(key) || library_is_first()))
            visit(&(struct config_error){
                .cause = cause, .name = config_variable(key), .value = text});
    }
    if (exemptions_lost)
        visit(&(struct config_error){
            .cause = "there is no memory for all of the race guard's exceptions"});
}

/* The one copy for callers that do not inline it. */
extern inline const struct settings *settings(void);

enum raceguard_mode settings_mode_of(enum rule rule)
{
    return settings_mode_in(settings(), rule);
}

static const char *next_glob(const char *glob)
{
    return glob + strlen(glob) + 1;
}

bool settings_names_link(const char *link, const char *target)
{
    const struct exemptions *list = settings()->exemptions;
    if (!list)
        return false;
    for (const char *glob = list->links; *glob; glob = next_glob(next_glob(glob)))
        if (glob_match(glob, link) && glob_match(next_glob(glob), target))
            return true;
    return false;
}

bool settings_allows(const char *absolute_path)
{
    const struct exemptions *list = settings()->exemptions;
    if (!list)
        return false;
    for (const char *glob = list->globs; *glob; glob = next_glob(glob))
        if (glob_match(glob, absolute_path))
            return true;
    return false;
}

static bool is_listed(uid_t uid)
{
    const struct exemptions *list = settings()->exemptions;
    for (size_t i = 0; list && i < list->uid_count; i++)
        if (list->uids[i] == uid)
            return true;
    return false;
}

bool uid_is_trusted(uid_t uid)
{
    return uid_is_root_or_self(uid) || (is_listed(uid) && !uid_is_set_id_caller(uid));
}
