#include "common/config/settings.h"

#include "common/config/library.h"
#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SEALED struct settings settings_current;
SEALED bool settings_loaded;
static SEALED struct modes published __attribute__((used)) = {.mark = MODES_MARK};
static SEALED_LARGE char log_file[PATH_MAX];
static bool files_have_errors;

static bool is_shared(enum config_key key)
{
    return key == KEY_LOG || key == KEY_BACKTRACE || key == KEY_QUIET;
}

static bool concerns_us(enum config_key key)
{
    return is_shared(key) || this_library == (key == KEY_SCAN ? LIBRARY_RAF : LIBRARY_RACEGUARD);
}

bool settings_apply_mode(struct settings *draft, const struct config_value *value)
{
    if (value->key == KEY_SCAN) {
        draft->raf_scan = (enum raf_scan)value->number;
    } else if (value->key == KEY_MODE) {
        draft->raceguard_mode = (enum raceguard_mode)value->number;
    } else if (value->key == KEY_LEVEL) {
        draft->raceguard_level = (enum raceguard_level)value->number;
    } else if (value->key == KEY_SYSCALLS) {
        draft->raceguard_syscalls = (enum raceguard_syscalls)value->number;
    } else if (value->key >= KEY_FIRST_RULE) {
        draft->rules[value->key - KEY_FIRST_RULE].is_set = true;
        draft->rules[value->key - KEY_FIRST_RULE].mode = value->number;
    } else {
        return false;
    }
    return true;
}

static void add_glob(char *list, size_t *used, const char *glob, size_t length)
{
    memcpy(list + *used, glob, length);
    *used += length + 1;
}

bool exemptions_add(struct exemptions *list, const struct config_value *value)
{
    const char *text = value->text, *target = value->target;
    if (value->key == KEY_TRUST) {
        for (uint32_t uid; list->uid_count < MAX_UIDS && config_next_account(&text, &uid);)
            list->uids[list->uid_count++] = uid;
        return !*text;
    }
    bool is_link = value->key == KEY_LINK;
    size_t *used = is_link ? &list->links_length : &list->globs_length;
    if (*used + strlen(text) + 1 >= LIST_SIZE)
        return false;
    if (is_link) {
        add_glob(list->links, used, text, config_glob_length(text, value->number));
        add_glob(list->links, used, target, config_glob_length(target, strlen(target)));
    } else {
        add_glob(list->globs, used, text, strlen(text));
    }
    return true;
}

static void apply(struct settings *draft, const struct config_value *value)
{
    if (value->key == KEY_LOG) {
        draft->log = (enum log_target)value->number;
        if (value->number == LOG_TO_FILE)
            stpcpy(log_file, value->text);
    } else if (value->key == KEY_BACKTRACE) {
        draft->backtrace = value->number;
    } else if (value->key == KEY_QUIET) {
        draft->quiet = value->number;
    } else if (value->key == KEY_STRICT) {
        draft->raceguard_strict = value->number;
    } else if (!settings_apply_mode(draft, value)) {
        struct exemptions *list = sys_map_once((void **)&draft->exemptions, sizeof *list);
        published.exemptions_lost |= !list || !exemptions_add(list, value);
    }
}

uint64_t config_hash_add(uint64_t hash, const struct config_value *value)
{
    if ((value->key == KEY_MODE && value->number == RACEGUARD_AUDIT) || value->key == KEY_LEVEL ||
        value->key == KEY_QUIET)
        return hash;
    return hash_bytes(hash + value->key, value->text, strlen(value->text));
}

static void apply_line(const struct config_value *value, void *draft)
{
    published.config_hash = config_hash_add(published.config_hash, value);
    if (concerns_us(value->key))
        apply(draft, value);
}

const char *settings_variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value && library_obeys_environment() ? value : NULL;
}

static const char *variable_for(enum config_key key)
{
    return concerns_us(key) ? settings_variable(config_variable(key)) : NULL;
}

/* A draft, so that no other thread acts on a value that a later line overrides. */
static void load(void)
{
    struct settings draft = {.log_file = log_file};
    files_have_errors = !config_files_read(NULL, apply_line, &draft);
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        struct config_value value;
        const char *text = variable_for(key);
        if (text && !config_parse_value(key, text, &value))
            apply(&draft, &value);
    }
    readable_asks_by_stat = draft.raceguard_syscalls == SYSCALLS_CLASSIC;
    inode_of(STDERR_FILENO, &draft.first_stderr);
    if (draft.exemptions)
        SYS(mprotect, draft.exemptions, sizeof *draft.exemptions, PROT_READ);
    modes_from(&draft, &published);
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

/* The one copy for callers that do not inline it. */
extern inline const struct settings *settings(void);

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
    if (published.exemptions_lost)
        visit(&(struct config_error){
            .cause = "there is no memory for all of the race guard's exceptions"});
}

/* Under the modes audit and off, no rule's own line makes it refuse. */
__attribute__((always_inline)) static inline enum raceguard_mode
mode_in(const struct settings *current, enum rule rule)
{
    enum raceguard_mode master = current->raceguard_mode, mode = master;
    if (current->rules[rule].is_set)
        mode = current->rules[rule].mode;
    else if (rule >= rules_of_level(current->raceguard_level))
        mode = RACEGUARD_OFF;
    return master >= RACEGUARD_AUDIT && mode != RACEGUARD_OFF ? master : mode;
}

enum raceguard_mode settings_mode_of(enum rule rule)
{
    return mode_in(settings(), rule);
}

void modes_from(const struct settings *settings, struct modes *modes)
{
    modes->raceguard_mode = RACEGUARD_OFF;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        enum raceguard_mode mode = mode_in(settings, rule);
        if (mode < modes->raceguard_mode)
            modes->raceguard_mode = (uint8_t)mode;
        if (mode >= RACEGUARD_AUDIT && rule < rules_of_level(settings->raceguard_level))
            modes->has_lax_rule = true;
    }
    modes->raf_scan = (uint8_t)settings->raf_scan;
    modes->raceguard_level = (uint8_t)settings->raceguard_level;
    modes->is_known = true;
}

static const char *next_glob(const char *glob)
{
    return glob + strlen(glob) + 1;
}

bool settings_names_link(const char *link, const char *target)
{
    const struct exemptions *list = settings()->exemptions;
    for (const char *glob = list ? list->links : ""; *glob; glob = next_glob(next_glob(glob)))
        if (glob_match(glob, link) && glob_match(next_glob(glob), target))
            return true;
    return false;
}

bool settings_allows(const char *absolute_path)
{
    const struct exemptions *list = settings()->exemptions;
    for (const char *glob = list ? list->globs : ""; *glob; glob = next_glob(glob))
        if (glob_match(glob, absolute_path))
            return true;
    return false;
}

bool uid_is_trusted(uid_t uid)
{
    if (uid_is_root_or_self(uid))
        return true;
    const struct exemptions *list = settings()->exemptions;
    for (size_t i = 0; list && i < list->uid_count; i++)
        if (list->uids[i] == uid)
            return !uid_is_set_id_caller(uid);
    return false;
}
