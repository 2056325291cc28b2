#include "common/config_keys.h"

#include "common/settings.h"
#include "common/text.h"

#include <limits.h>
#include <string.h>

#define MAX_WORDS 4

/* Words stand in the order of their enum. */
static const struct {
    char name[20], variable[20], words[MAX_WORDS][8], complaint[56];
} keys[KEY_COUNT] = {
    [KEY_LOG] = {"log",
                 "HARDSHIM_LOG",
                 {"auto", "syslog", "stderr"},
                 "expected auto, syslog, stderr or an absolute file name"},
    [KEY_BACKTRACE] = {"backtrace", "HARDSHIM_BACKTRACE", {"0", "1"}, "expected 0 or 1"},
    [KEY_SCAN] = {"raf.scan",
                  "RAF_SCAN",
                  {"auto", "memory", "off"},
                  "expected auto, memory or off"},
    [KEY_MODE] = {"raceguard.mode",
                  "RACEGUARD_MODE",
                  {"deny", "kill", "audit", "off"},
                  "expected deny, kill, audit or off"},
    [KEY_STRICT] = {"raceguard.strict", "RACEGUARD_STRICT", {"0", "1"}, "expected 0 or 1"},
    [KEY_ALLOW] = {"raceguard.allow", "", {""}, "expected a glob that starts with / or *"},
    [KEY_TRUST] = {"raceguard.trust", "", {""}, "expected one numeric uid"},
};

const char *config_variable(enum config_key key)
{
    return keys[key].variable[0] ? keys[key].variable : NULL;
}

static bool parse_word(enum config_key key, const char *text, uint32_t *place)
{
    for (*place = 0; *place < MAX_WORDS && keys[key].words[*place][0]; ++*place)
        if (text_is_word(text, keys[key].words[*place]))
            return true;
    return false;
}

static bool parse_uid(const char *text, uint32_t *uid)
{
    uint64_t number = 0;
    const char *at = text;
    for (; *at >= '0' && *at <= '9' && number < UINT32_MAX; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    *uid = (uint32_t)number;
    return at != text && !*at && number < UINT32_MAX;
}

static bool is_path_glob(const char *text)
{
    return *text == '/' || *text == '*';
}

const char *config_parse_value(enum config_key key, const char *text, struct config_value *value)
{
    *value = (struct config_value){.key = key, .text = text};
    if (key == KEY_LOG && *text == '/' && strlen(text) < PATH_MAX) {
        value->number = LOG_TO_FILE;
        return NULL;
    }
    bool valid = key == KEY_ALLOW   ? is_path_glob(text)
                 : key == KEY_TRUST ? parse_uid(text, &value->number)
                                    : parse_word(key, text, &value->number);
    return valid ? NULL : keys[key].complaint;
}

static const char *parse_pair(const struct config_line *line, struct config_value *value)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++)
        if (text_is_word(line->name, keys[key].name))
            return config_parse_value(key, line->value, value);
    return "unknown key";
}

bool config_read_setting(struct config_reader *reader, struct config_line *line,
                         struct config_value *value)
{
    if (!config_read(reader, line))
        return false;
    if (line->kind == CONFIG_SECTION && !is_path_glob(line->name)) {
        line->kind = CONFIG_BAD_SECTION;
        line->cause = "expected a program's absolute path, or a glob that starts with / or *";
    } else if (line->kind == CONFIG_PAIR) {
        line->cause = parse_pair(line, value);
        line->kind = line->cause ? CONFIG_BAD_LINE : CONFIG_PAIR;
    }
    return true;
}
