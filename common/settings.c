#include "common/settings.h"

#include "common/config_file.h"
#include "common/event.h"
#include "common/glob.h"
#include "common/library.h"
#include "common/sink.h"
#include "common/sys.h"
#include "common/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Room for all that a file within the limit can hold. Untouched pages cost nothing. */
struct exemptions {
    size_t uid_count, globs_length, links_length;
    uid_t uids[CONFIG_SIZE_LIMIT / (sizeof "raceguard.trust=" - 1)];
    char globs[CONFIG_SIZE_LIMIT]; /* one after another, ended by an empty one */
    char links[CONFIG_SIZE_LIMIT]; /* the same, in pairs of link and target */
};

struct draft {
    struct settings settings;
    bool exemptions_lost;
};

struct settings settings_current;
bool settings_claimed;
LARGE char settings_log_file[PATH_MAX];

static bool is_shared(enum config_key key)
{
    return key == KEY_LOG || key == KEY_BACKTRACE;
}

static bool concerns_us(enum config_key key)
{
    return is_shared(key) || this_library == (key == KEY_SCAN ? LIBRARY_RAF : LIBRARY_RACEGUARD);
}

static void add_link_glob(struct exemptions *list, const char *glob, size_t length)
{
    length = config_glob_length(glob, length);
    memcpy(list->links + list->links_length, glob, length);
    list->links_length += length + 1;
}

static void exempt(struct draft *draft, const struct config_value *value)
{
    if (!draft->settings.exemptions)
        draft->settings.exemptions =
            sys_map(sizeof(struct exemptions), MAP_PRIVATE | MAP_ANONYMOUS, -1);
    struct exemptions *list = draft->settings.exemptions;
    if (!list) {
        draft->exemptions_lost = true;
    } else if (value->key == KEY_TRUST) {
        list->uids[list->uid_count++] = value->number;
    } else if (value->key == KEY_LINK) {
        add_link_glob(list, value->text, value->number);
        add_link_glob(list, value->target, strlen(value->target));
    } else {
        size_t size = strlen(value->text) + 1;
        memcpy(list->globs + list->globs_length, value->text, size);
        list->globs_length += size;
    }
}

static void apply(const struct config_value *value, void *context)
{
    struct draft *draft = context;
    if (!concerns_us(value->key))
        return;
    if (value->key == KEY_LOG) {
        draft->settings.log = (enum log_target)value->number;
        if (value->number == LOG_TO_FILE)
            draft->settings.log_file =
                memcpy(settings_log_file, value->text, strlen(value->text) + 1);
    } else if (value->key == KEY_BACKTRACE) {
        draft->settings.backtrace = value->number;
    } else if (value->key == KEY_SCAN) {
        draft->settings.raf_scan = (enum raf_scan)value->number;
    } else if (value->key == KEY_MODE) {
        draft->settings.raceguard_mode = (enum raceguard_mode)value->number;
    } else if (value->key == KEY_STRICT) {
        draft->settings.raceguard_strict = value->number;
    } else if (value->key == KEY_LEVEL) {
        draft->settings.raceguard_level = (enum raceguard_level)value->number;
    } else if (value->key >= KEY_FIRST_RULE) {
        draft->settings.rules[value->key - KEY_FIRST_RULE].is_set = true;
        draft->settings.rules[value->key - KEY_FIRST_RULE].mode = value->number;
    } else {
        exempt(draft, value);
    }
}

const char *settings_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value && library_obeys_environment() ? value : NULL;
}

static void complain(const char *name, const char *value, const char *reason)
{
    event_log(&(struct event){.event = "bad-setting",
                              .action = "ignore",
                              .reason = reason,
                              .extra = {{"setting", name}, {"value", value}},
                              .no_backtrace = true});
}

void settings_reject(const char *name, const char *value, const char *expected)
{
    char reason[128];
    struct text text = text_in(reason, sizeof reason);
    text_add(&text, "expected ");
    text_add(&text, expected);
    complain(name, value, reason);
}

static const char *variable_for(enum config_key key)
{
    const char *name = config_variable(key);
    return name && concerns_us(key) ? settings_variable(name) : NULL;
}

static void apply_environment(struct draft *draft)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        struct config_value value;
        const char *text = variable_for(key);
        if (text && !config_parse_value(key, text, &value))
            apply(&value, draft);
    }
}

static void report_environment(void)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        struct config_value value;
        const char *text = variable_for(key);
        const char *cause = text ? config_parse_value(key, text, &value) : NULL;
        if (cause && (!is_shared(key) || library_is_first()))
            complain(config_variable(key), text, cause);
    }
}

/* A draft, so that no other thread acts on a value that a later line overrides. */
static void load(void)
{
    struct draft draft = {0};
    sink_remember_stderr();
    struct config_file file = config_file_read(apply, &draft);
    if (file.refusal)
        draft = (struct draft){0};
    apply_environment(&draft);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    settings_current = draft.settings;

    config_file_finish(&file);
    report_environment();
    if (draft.exemptions_lost)
        complain(NULL, NULL, "there is no memory for the race guard's exceptions");
}

/* A call that arrives while loading is under way, or before libc has set `environ`, sees
 * the defaults. */
void settings_load(void)
{
    if ((environ || library_has_started()) &&
        !__atomic_exchange_n(&settings_claimed, true, __ATOMIC_ACQ_REL))
        load();
}

/* The one copy for callers that do not inline it. */
extern inline const struct settings *settings(void);

enum raceguard_mode settings_mode_of(enum rule rule)
{
    const struct settings *current = settings();
    enum raceguard_mode master = current->raceguard_mode, mode = master;
    if (current->rules[rule].is_set)
        mode = current->rules[rule].mode;
    else if (rule >= RULE_FOREIGN_READ && current->raceguard_level == LEVEL_STANDARD)
        mode = RACEGUARD_OFF;
    bool master_holds = master == RACEGUARD_AUDIT || master == RACEGUARD_OFF;
    return master_holds && mode != RACEGUARD_OFF ? master : mode;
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

bool settings_trusts(uid_t uid)
{
    const struct exemptions *list = settings()->exemptions;
    for (size_t i = 0; list && i < list->uid_count; i++)
        if (list->uids[i] == uid)
            return true;
    return false;
}
