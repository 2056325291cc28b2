#include "common/settings.h"

#include "common/event.h"
#include "common/glob.h"
#include "common/library.h"
#include "common/sink.h"
#include "common/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHARED LIBRARY_COUNT

enum key { KEY_LOG, KEY_BACKTRACE, KEY_SCAN, KEY_MODE, KEY_STRICT, KEY_COUNT };

/* Words stand in the order of their enum. */
static const struct {
    char variable[20], words[4][8], expected[48];
    enum library owner;
} keys[KEY_COUNT] = {
    [KEY_LOG] = {"HARDSHIM_LOG",
                 {"auto", "syslog", "stderr"},
                 "auto, syslog, stderr or an absolute file name",
                 SHARED},
    [KEY_BACKTRACE] = {"HARDSHIM_BACKTRACE", {"0", "1"}, "0 or 1", SHARED},
    [KEY_SCAN] = {"RAF_SCAN", {"auto", "memory", "off"}, "auto, memory or off", LIBRARY_RAF},
    [KEY_MODE] = {"RACEGUARD_MODE",
                  {"deny", "kill", "audit", "off"},
                  "deny, kill, audit or off",
                  LIBRARY_RACEGUARD},
    [KEY_STRICT] = {"RACEGUARD_STRICT", {"0", "1"}, "0 or 1", LIBRARY_RACEGUARD},
};

static struct settings current;
static char log_file[PATH_MAX];

static int word_index(enum key key, const char *value)
{
    for (int i = 0; i < 4 && keys[key].words[i][0]; i++)
        if (text_is_word(value, keys[key].words[i]))
            return i;
    return -1;
}

static bool assign(enum key key, const char *value)
{
    int word = word_index(key, value);
    if (key == KEY_LOG && value[0] == '/' && strlen(value) < sizeof log_file) {
        current.log_file = memcpy(log_file, value, strlen(value) + 1);
        word = LOG_TO_FILE;
    }
    if (word < 0)
        return false;
    if (key == KEY_LOG)
        current.log = (enum log_target)word;
    else if (key == KEY_BACKTRACE)
        current.backtrace = word;
    else if (key == KEY_SCAN)
        current.raf_scan = (enum raf_scan)word;
    else if (key == KEY_MODE)
        current.raceguard_mode = (enum raceguard_mode)word;
    else
        current.raceguard_strict = word;
    return true;
}

const char *settings_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value && library_obeys_environment() ? value : NULL;
}

void settings_reject(const char *name, const char *value, const char *expected)
{
    char reason[128];
    struct text text = text_in(reason, sizeof reason);
    text_add(&text, "expected ");
    text_add(&text, expected);
    event_log(&(struct event){.event = "bad-setting",
                              .action = "ignore",
                              .reason = reason,
                              .extra = {{"setting", name}, {"value", value}},
                              .no_backtrace = true});
}

static void load(void)
{
    sink_remember_stderr();
    for (enum key key = 0; key < KEY_COUNT; key++) {
        bool shared = keys[key].owner == SHARED;
        if (!shared && keys[key].owner != this_library)
            continue;
        const char *value = settings_variable(keys[key].variable);
        if (value && !assign(key, value) && (!shared || library_is_first()))
            settings_reject(keys[key].variable, value, keys[key].expected);
    }
}

/* A call that arrives while loading is under way, or before libc has set `environ`, sees
 * defaults for what has not been read yet. */
const struct settings *settings(void)
{
    static bool started;
    if (!__atomic_load_n(&started, __ATOMIC_ACQUIRE) && (environ || library_has_started()) &&
        !__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
        load();
    return &current;
}

bool settings_allows(const char *absolute_path)
{
    for (const char *glob = settings()->allowed; glob && *glob; glob += strlen(glob) + 1)
        if (glob_match(glob, absolute_path))
            return true;
    return false;
}
